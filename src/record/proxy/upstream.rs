//! The one server that the proxy forwards to.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper::header::HeaderValue;
use percent_encoding::percent_decode_str;

use crate::record::server::is_loopback;

#[derive(Clone)]
pub struct Upstream {
    /// Scheme, host and port, and so never a credential.
    origin: Uri,
    /// Empty, or a path with no closing slash.
    path: String,
    query: Option<String>,
    /// From a user and password in the URL.
    login: Option<HeaderValue>,
}

impl FromStr for Upstream {
    type Err = anyhow::Error;

    /// Errors do not quote the URL, which may hold a key.
    fn from_str(url: &str) -> Result<Self> {
        const EXPECTED: &str = "expected a URL that starts with http:// or https://";
        let url: Uri = url.trim().parse().ok().context(EXPECTED)?;
        let scheme = url.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https")).context(EXPECTED)?;
        let authority = url.authority().context(EXPECTED)?.as_str();
        let (login, host) = authority.rsplit_once('@').map_or((None, authority), |(login, host)| (Some(login), host));
        let origin: Uri = format!("{scheme}://{host}").parse().ok().context(EXPECTED)?;
        ensure!(origin.host().is_some_and(|name| !name.is_empty()), "the URL names no host");
        ensure!(origin.port().is_some() || origin.host() == Some(host), "the URL's port is not a number up to 65535");
        let path = url.path().trim_end_matches('/').to_owned();
        let query = url.query().map(str::to_owned);
        Ok(Self { origin, path, query, login: login.map(basic).transpose()? })
    }
}

fn basic(login: &str) -> Result<HeaderValue> {
    let mut bytes: Vec<u8> = percent_decode_str(login).collect();
    bytes.extend((!login.contains(':')).then_some(b':'));
    Ok(format!("Basic {}", BASE64_STANDARD.encode(bytes)).parse()?)
}

impl Upstream {
    /// Safe to print.
    pub fn origin(&self) -> String {
        self.origin.to_string().trim_end_matches('/').to_owned()
    }

    pub fn origin_uri(&self) -> Uri {
        self.origin.clone()
    }

    pub fn host(&self) -> &str {
        self.origin.host().unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.origin.port_u16().unwrap_or(if self.is_secure() { 443 } else { 80 })
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn login(&self) -> Option<&HeaderValue> {
        self.login.as_ref()
    }

    pub fn is_secure(&self) -> bool {
        self.origin.scheme_str() == Some("https")
    }

    pub fn is_local(&self) -> bool {
        is_loopback(self.host())
    }

    /// Where a request for `asked` goes. Only its path and query count, so no request can choose the host.
    pub fn target(&self, asked: &Uri) -> Result<Uri> {
        let within = asked.path().strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let prefix = if within { "" } else { &self.path };
        let query: Vec<_> = self.query.as_deref().into_iter().chain(asked.query()).collect();
        let mark = if query.is_empty() { "" } else { "?" };
        let mut parts = self.origin.clone().into_parts();
        parts.path_and_query = Some(format!("{prefix}{}{mark}{}", asked.path(), query.join("&")).parse()?);
        Ok(Uri::from_parts(parts)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_base_path_appears_once_and_the_host_is_fixed() {
        let upstream: Upstream = "https://me:p%40ss@gateway.test/v1/?tenant=7".parse().unwrap();
        for (asked, target) in [
            ("/v1/responses", "/v1/responses?tenant=7"),
            ("/responses?a=b", "/v1/responses?tenant=7&a=b"),
            ("/v1beta/x", "/v1/v1beta/x?tenant=7"),
            ("//other.test/x", "/v1//other.test/x?tenant=7"),
        ] {
            let found = upstream.target(&asked.parse().unwrap()).unwrap();
            assert_eq!(found.to_string(), format!("https://gateway.test{target}"));
        }
        assert_eq!(upstream.login().unwrap(), "Basic bWU6cEBzcw==");
    }

    #[test]
    fn a_bad_url_is_refused_without_being_quoted() {
        for url in ["SECRET.test", "ftp://SECRET.test", "http://a.test:99999/SECRET", "http://SECRET@", "SECRET x", ""]
        {
            let error = url.parse::<Upstream>().err().unwrap();
            assert!(!format!("{error:#}").contains("SECRET"), "{url}");
        }
    }
}
