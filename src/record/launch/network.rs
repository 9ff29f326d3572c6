//! The HTTP proxy and the certificates that a program would have used, going by its variables.

use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;

use super::setting::{Place, Setting, Variables};
use crate::record::proxy::{Network, Trust, Upstream};

const LOOPBACK: &str = "127.0.0.1";

/// The variables that a kind of program reads. Of each list but the last, the first that is set counts.
pub struct Conventions {
    pub https_proxy: &'static [&'static str],
    pub http_proxy: &'static [&'static str],
    pub no_proxy: [&'static str; 2],
    pub authorities: &'static [&'static str],
    /// It has Mozilla's authorities built in, and heeds `NODE_TLS_REJECT_UNAUTHORIZED`.
    pub is_node: bool,
}

impl Conventions {
    /// As curl and most libraries have them.
    pub const USUAL: Self = Self {
        https_proxy: &["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"],
        http_proxy: &["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"],
        no_proxy: ["NO_PROXY", "no_proxy"],
        authorities: &[],
        is_node: false,
    };

    /// For a program on Node.js that uses one proxy for all its requests.
    pub const fn node(proxy: &'static [&'static str]) -> Self {
        Self {
            https_proxy: proxy,
            http_proxy: proxy,
            authorities: &["NODE_EXTRA_CA_CERTS"],
            is_node: true,
            ..Self::USUAL
        }
    }

    pub fn network(&self, variables: &Variables, upstream: &Upstream) -> Result<Network> {
        let proxy = self.proxy(variables, upstream)?;
        if !upstream.is_secure() && !proxy.as_ref().is_some_and(Upstream::is_secure) {
            return Ok(Network { proxy, ..Network::default() });
        }
        let mut trust = Trust { bundled: self.is_node, ..Trust::default() };
        for name in self.authorities {
            trust.extra.extend(trusted(variables, name)?.map(PathBuf::from));
        }
        trust.verifies = !self.is_node || trusted(variables, "NODE_TLS_REJECT_UNAUTHORIZED")? != Some("0");
        Ok(Network { proxy, trust })
    }

    fn proxy(&self, variables: &Variables, upstream: &Upstream) -> Result<Option<Upstream>> {
        let names = if upstream.is_secure() { self.https_proxy } else { self.http_proxy };
        let Some((name, setting)) = variables.first(names) else { return Ok(None) };
        if let Some((name, exempt)) = variables.first(&self.no_proxy)
            && is_exempt(confirmed(name, exempt)?, upstream)
        {
            return Ok(None);
        }
        let url = confirmed(name, setting)?;
        let context = || format!("{name} in {}", setting.place);
        ensure!(!url.starts_with("socks"), "{} is a SOCKS proxy, which the recorder cannot use", context());
        let scheme = if url.contains("://") { "" } else { "http://" };
        format!("{scheme}{url}").parse().map(Some).with_context(context)
    }

    /// The variables that keep the program's requests for the recorder away from its HTTP proxy.
    pub fn exempting_loopback(&self, variables: &Variables) -> Result<Vec<(&'static str, String)>> {
        if variables.first(self.http_proxy).or(variables.first(self.https_proxy)).is_none() {
            return Ok(Vec::new());
        }
        let mut changed = Vec::new();
        for name in self.no_proxy {
            let setting = variables.get(name).or(variables.first(&self.no_proxy).map(|(_, setting)| setting));
            let hosts = setting.map_or("", |setting| &setting.value);
            if hosts != "*" && !hosts.split(',').any(|host| host.trim() == LOOPBACK) {
                if let Some(own) = variables.get(name) {
                    own.ensure_changeable(name).with_context(|| format!("{LOOPBACK} is missing from {name}"))?;
                }
                changed.push((name, format!("{hosts},{LOOPBACK}").trim_start_matches(',').to_owned()));
            }
        }
        Ok(changed)
    }
}

/// A variable that decides who can read the requests.
pub fn trusted<'a>(variables: &'a Variables, name: &str) -> Result<Option<&'a str>> {
    variables.get(name).map(|setting| confirmed(name, setting)).transpose()
}

fn confirmed<'a>(name: &str, setting: &'a Setting) -> Result<&'a str> {
    const ADVICE: &str = "to use it, set it to the same value in the environment";
    if let Place::ProjectFile(_) = setting.place {
        bail!("{name} in {} came with the project, and decides who can read your requests; {ADVICE}", setting.place);
    }
    setting.certain(name).map_err(|error| anyhow::anyhow!("{error}; {ADVICE}"))
}

/// Whether `NO_PROXY` lists the upstream: by its name or a domain above it, with or without a port, or by its address.
fn is_exempt(list: &str, upstream: &Upstream) -> bool {
    let host = upstream.host().to_ascii_lowercase();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let port = format!(":{}", upstream.port());
    list.to_ascii_lowercase().split([',', ' ']).any(|entry| {
        let name = entry.strip_suffix(&port).unwrap_or(entry).trim_start_matches(['*', '.']);
        let matches = match address {
            Some(address) => {
                let is_within = entry.parse::<IpNet>().is_ok_and(|network| network.contains(&address));
                is_within || name.trim_matches(['[', ']']).parse() == Ok(address)
            }
            None => {
                !name.is_empty() && host.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            }
        };
        matches || entry == "*"
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(place: &Place, pairs: &[(&str, &str)]) -> Variables {
        let mut variables = Variables::default();
        variables.add(place, pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
        variables
    }

    #[test]
    fn no_proxy_lists_names_domains_ports_and_networks() {
        for (list, url, expected) in [
            ("*", "https://a.test", true),
            ("x.test, A.test", "https://api.a.test", true),
            ("x.test .a.test", "https://a.test", true),
            ("a.test", "https://banana.test", false),
            ("a.test:8443", "https://a.test", false),
            ("a.test:443", "https://a.test", true),
            ("10.0.0.0/8", "http://10.1.2.3", true),
            ("2.3", "http://10.1.2.3", false),
            ("::1", "http://[::1]:8080", true),
            (",", "https://a.test", false),
        ] {
            assert_eq!(is_exempt(list, &url.parse().unwrap()), expected, "{list} {url}");
        }
    }

    #[test]
    fn loopback_is_kept_away_from_an_http_proxy() {
        let exempting = |place, hosts| {
            Conventions::USUAL.exempting_loopback(&variables(place, &[("HTTP_PROXY", "p.test"), ("NO_PROXY", hosts)]))
        };
        let changed = exempting(&Place::Environment, "a.test").unwrap();
        assert_eq!(changed, ["NO_PROXY", "no_proxy"].map(|name| (name, "a.test,127.0.0.1".to_owned())));
        let managed = Place::ManagedFile("policy".into());
        assert!(exempting(&managed, "a.test").is_err());
        assert!(exempting(&managed, "a.test, 127.0.0.1").unwrap().is_empty());
    }

    #[test]
    fn a_project_cannot_choose_who_reads_the_requests() {
        let conventions = Conventions::node(&["HTTPS_PROXY"]);
        let upstream = "https://a.test".parse().unwrap();
        for pair in [("HTTPS_PROXY", "p.test:1"), ("NODE_EXTRA_CA_CERTS", "ca"), ("NODE_TLS_REJECT_UNAUTHORIZED", "0")]
        {
            let mut variables = variables(&Place::ProjectFile("project".into()), &[pair]);
            assert!(conventions.network(&variables, &upstream).is_err(), "{pair:?}");
            variables.add(&Place::Environment, [(pair.0.to_owned(), pair.1.to_owned())]);
            assert!(conventions.network(&variables, &upstream).is_ok(), "{pair:?}");
        }
    }
}
