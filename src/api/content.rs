//! The text of a message's content, in the shapes that the providers' APIs and the logs that copy them use.

use crate::session::{Media, Text};
use crate::text::json::Json;

/// A block whose longest string is shorter holds no data, only a name or a type.
const MIN_MEDIA_BYTES: u64 = 48;

/// A string, or a list of blocks joined by newlines.
pub fn content_text(content: Json) -> Text {
    if content.is_array() { Text::join(content.elements().map(block_text), "\n") } else { block_text(content) }
}

/// The blocks of a content, where a plain string counts as one.
pub fn content_blocks(content: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    content.elements().chain(content.is_string().then_some(content))
}

/// A field's text, unless it is absent or empty: writers use both for "none".
pub fn field_text(field: Json) -> Option<String> {
    Some(field.text().into_owned()).filter(|text| !text.is_empty())
}

/// A block's text. Pictures and other media become a few words, and a block of no known shape stays JSON.
pub fn block_text(block: Json) -> Text {
    let text = block.get("text");
    if text.is_string() {
        return text.into();
    }
    let inline = block.get("inlineData");
    let kind = match block.get("type").word() {
        "image" | "input_image" | "image_url" => Media::Image,
        "document" | "input_file" => Media::Document,
        "audio" | "input_audio" => Media::Audio,
        _ if inline.exists() => Media::from_mime(inline.get("mimeType").word()),
        _ => return block.into(),
    };
    // Whatever the field is called, the data is the block's longest string, in base64.
    let size = block.strings().map(|string| string.escaped().len() as u64 * 3 / 4).max();
    Text::media(kind, size.filter(|&size| size >= MIN_MEDIA_BYTES))
}

/// JSON in one spelling, whatever its key order, spacing and escapes. Other text stays as it is.
pub fn canonical(text: &str) -> String {
    let Ok(mut value) = serde_json::from_str::<serde_json::Value>(text) else { return text.to_owned() };
    value.sort_all_objects();
    value.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Store;
    use crate::text::json::Document;

    #[test]
    fn media_is_named_and_unknown_blocks_are_kept() {
        let json =
            format!(r#"[{{"type":"text","text":"a"}},{{"type":"image","data":"{}"}},{{"x":1}}]"#, "A".repeat(4000));
        let text = content_text(Document::parse(json).unwrap().root());
        assert!(text.has_media() && !Text::from("[image]".to_owned()).has_media());
        assert_eq!(text.read(&Store::default()), "a\n[image, 3.0 kB]\n{\"x\":1}");
    }
}
