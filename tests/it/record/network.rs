//! The upstream is reached with the harness's own certificates and HTTP proxy. Every server is the test's.

#![allow(deprecated, reason = "rustls would have its provider named, and the build has only one")]

use std::net::TcpStream;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

use super::bench::{Bench, Peer, Running};
use super::{BODY, stderr};

const ANSWER: &str = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}";

/// A certificate for `name` that is its own authority, as `openssl req -x509` makes it.
fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Writes `ca.pem`, `client.pem` and `client.key`, and returns a server for `name` under the same authority.
fn server(bench: &Bench, name: &str, wants_client: bool) -> Arc<ServerConfig> {
    let authority = authority("authority.test");
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    bench.write("ca.pem", &authority.pem());
    bench.write("client.pem", &certificate.pem());
    bench.write("client.key", &key.serialize_pem());
    let mut roots = RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();
    let clients = match wants_client {
        true => WebPkiClientVerifier::builder(roots.into()).build().unwrap(),
        false => WebPkiClientVerifier::no_client_auth(),
    };
    let builder = ServerConfig::builder().with_client_cert_verifier(clients);
    builder.with_single_cert(vec![certificate.der().clone()], private(&key)).unwrap().into()
}

fn private(key: &KeyPair) -> PrivateKeyDer<'static> {
    PrivateKeyDer::Pkcs8(key.serialize_der().into())
}

/// Claude Code with its endpoint at `url`.
fn claude(bench: &Bench, url: &str, vars: &[(&str, &str)]) -> Running {
    let mut command = bench.record_fake("claude", "2.1.358", "$ANTHROPIC_BASE_URL $NO_PROXY", &[]);
    let mut claude = Running::start(command.env("ANTHROPIC_BASE_URL", url).envs(vars.iter().copied()));
    claude.line = claude.line.replace(' ', "\n");
    claude
}

fn secure_url(bench: &Bench) -> String {
    bench.url().replace("http", "https")
}

/// The status that the client gets when a TLS server answers on this connection.
fn status(mut client: Peer, socket: TcpStream, config: Arc<ServerConfig>) -> String {
    let mut tls = StreamOwned::new(ServerConnection::new(config).unwrap(), socket);
    if tls.conn.complete_io(&mut tls.sock).is_ok() {
        let mut server = Peer(tls);
        assert_eq!(server.message().1, BODY.as_bytes());
        server.send(ANSWER);
    }
    client.message().0["HTTP/1.1 ".len()..][..3].to_owned()
}

fn direct_status(bench: &Bench, running: &Running, config: Arc<ServerConfig>) -> String {
    status(running.post("/v1/messages", BODY), bench.accept().0, config)
}

#[test]
fn a_server_is_trusted_exactly_when_the_harness_would_trust_it() {
    for (vars, expected) in [
        (&[][..], "502"),
        (&[("CODEX_CA_CERTIFICATE", "ca.pem")], "502"),
        (&[("NODE_EXTRA_CA_CERTS", "ca.pem")], "200"),
        (&[("NODE_TLS_REJECT_UNAUTHORIZED", "0")], "200"),
    ] {
        let bench = Bench::new();
        let config = server(&bench, "127.0.0.1", false);
        assert_eq!(direct_status(&bench, &claude(&bench, &secure_url(&bench), vars), config), expected, "{vars:?}");
    }
}

#[test]
fn codex_has_a_variable_of_its_own_for_that() {
    let bench = Bench::new();
    let config = server(&bench, "127.0.0.1", false);
    bench.write(".codex/config.toml", &format!("openai_base_url = '{}'", secure_url(&bench)));
    let codex = Running::start(bench.record_fake("codex", "0.177.3", "$2", &[]).env("CODEX_CA_CERTIFICATE", "ca.pem"));
    assert_eq!(direct_status(&bench, &codex, config), "200");
}

#[test]
fn a_trusted_self_signed_certificate_serves_only_for_its_own_name() {
    for (name, is_trusted, expected) in
        [("127.0.0.1", true, "200"), ("other.test", true, "502"), ("127.0.0.1", false, "502")]
    {
        let bench = Bench::new();
        let own = authority(name);
        bench.write("ca.pem", &if is_trusted { own.pem() } else { authority(name).pem() });
        let builder = ServerConfig::builder().with_no_client_auth();
        let config = builder.with_single_cert(vec![own.der().clone()], private(own.key())).unwrap();
        let claude = claude(&bench, &secure_url(&bench), &[("NODE_EXTRA_CA_CERTS", "ca.pem")]);
        assert_eq!(direct_status(&bench, &claude, config.into()), expected, "{name} {is_trusted}");
    }
}

#[test]
fn the_client_certificate_is_shown() {
    let bench = Bench::new();
    let config = server(&bench, "127.0.0.1", true);
    let vars = [
        ("NODE_EXTRA_CA_CERTS", "ca.pem"),
        ("CLAUDE_CODE_CLIENT_CERT", "client.pem"),
        ("CLAUDE_CODE_CLIENT_KEY", "client.key"),
    ];
    assert_eq!(direct_status(&bench, &claude(&bench, &secure_url(&bench), &vars), config), "200");
}

#[test]
fn https_goes_through_a_tunnel_and_http_by_its_whole_url() {
    let upstream = Bench::new();
    for scheme in ["https", "http"] {
        let bench = Bench::new();
        let config = server(&bench, "127.0.0.1", false);
        let proxy = bench.url().replace("//", "//me:word@");
        let url = upstream.url().replace("http", scheme);
        let claude = claude(&bench, &url, &[("HTTPS_PROXY", &proxy), ("NODE_EXTRA_CA_CERTS", "ca.pem")]);
        assert!(claude.line.ends_with("\n127.0.0.1\n"), "{}", claude.line);
        let client = claude.post("/v1/messages", BODY);
        let mut proxy = bench.accept();
        let head = proxy.message().0;
        assert!(head.contains("Basic bWU6d29yZA=="), "{head}");
        if scheme == "https" {
            assert!(head.starts_with(&format!("CONNECT {} ", upstream.server.local_addr().unwrap())), "{head}");
            proxy.send("HTTP/1.1 200 OK\r\n\r\n");
            assert_eq!(status(client, proxy.0, config), "200");
        } else {
            assert!(head.starts_with(&format!("POST {url}/v1/messages ")), "{head}");
        }
    }
}

#[test]
fn no_proxy_is_heeded() {
    let bench = Bench::new();
    let proxy = Bench::new();
    let claude = claude(&bench, &bench.url(), &[("HTTP_PROXY", &proxy.url()), ("NO_PROXY", "a.test,127.0.0.1")]);
    assert!(bench.exchange(&claude, "/v1/messages", BODY, 200, "{}").0.starts_with("POST /v1/messages "));
}

#[test]
fn what_the_recorder_cannot_use_is_refused() {
    let bench = Bench::new();
    server(&bench, "127.0.0.1", false);
    bench.write("locked.key", &format!("-----BEGIN ENCRYPTED {} KEY-----", "PRIVATE"));
    let socks = bench.url().replace("http", "socks5");
    for (vars, reason) in [
        (&[("HTTPS_PROXY", socks.as_str())][..], "SOCKS"),
        (&[("NODE_EXTRA_CA_CERTS", "client.key")], "client.key holds no PEM certificate"),
        (&[("CLAUDE_CODE_CLIENT_CERT", "client.pem"), ("CLAUDE_CODE_CLIENT_KEY", "locked.key")], "has a passphrase"),
    ] {
        let mut command = bench.record_fake("claude", "2.1.358", "started", &[]);
        let output = command.env("ANTHROPIC_BASE_URL", secure_url(&bench)).envs(vars.iter().copied()).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b""[..]));
        assert!(stderr(&output).contains(reason), "{}", stderr(&output));
    }
}
