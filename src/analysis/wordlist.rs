//! The built-in word lists: TOML files in which `pass{,es}` stands for `pass` and `passes`.

use serde::de::DeserializeOwned;

pub fn load<T: DeserializeOwned>(file: &str) -> T {
    toml::from_str(file).expect("the word lists are built in, and the tests load them")
}

/// Every entry of a list, with its choices spelled out.
pub fn entries(list: &[String]) -> impl Iterator<Item = String> {
    list.iter().flat_map(|pattern| expand(pattern))
}

fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (choices, after) = rest.split_once('}').unwrap_or((rest, ""));
    let endings = expand(after);
    choices.split(',').flat_map(|choice| endings.iter().map(move |ending| [before, choice, ending].concat())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn choices_are_spelled_out() {
        assert_eq!(super::expand("a{,b} {c,d}"), ["a c", "a d", "ab c", "ab d"]);
    }
}
