//! Whom the proxy trusts and what it shows of itself: the same as the recorded program.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

pub struct Trust {
    /// The operating system's authorities, or those in `SSL_CERT_FILE` and `SSL_CERT_DIR`.
    pub system: bool,
    /// Mozilla's, which Node.js has built in.
    pub bundled: bool,
    /// PEM files with more of them.
    pub extra: Vec<PathBuf>,
    /// The PEM files of a client certificate and of its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// False where the user has turned off the program's own checks.
    pub verifies: bool,
}

impl Default for Trust {
    fn default() -> Self {
        Self { system: true, bundled: false, extra: Vec::new(), identity: None, verifies: true }
    }
}

pub fn config(trust: &Trust) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    let mut authorities = Vec::new();
    if trust.system {
        let found = rustls_native_certs::load_native_certs();
        found.errors.iter().for_each(|error| log::debug!("cannot load a system certificate: {error}"));
        authorities = found.certs;
    }
    for path in &trust.extra {
        authorities.extend(certificates(path)?);
    }
    let (_, unusable) = roots.add_parsable_certificates(authorities.iter().cloned());
    log::debug!("{unusable} of {} certificates cannot be used", authorities.len());
    if trust.bundled {
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    }
    let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build();
    let standard = standard.context("cannot load this system's root certificates")?;
    let verifier = Arc::new(Verifier { standard, authorities, verifies: trust.verifies });
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
    let Some((certificate, key)) = &trust.identity else { return Ok(builder.with_no_client_auth()) };
    let config = builder.with_client_auth_cert(certificates(certificate)?, private_key(key)?);
    config.with_context(|| format!("cannot use the client certificate in {}", certificate.display()))
}

pub fn trusting_nothing() -> Result<ClientConfig> {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

#[allow(deprecated, reason = "it lacks post-quantum key exchange, but the other provider is far heavier to build")]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let context = || format!("cannot read the certificates in {}", path.display());
    let found: Result<Vec<_>, _> = CertificateDer::pem_file_iter(path).with_context(context)?.collect();
    let found = found.with_context(context)?;
    ensure!(!found.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(found)
}

/// The parser's own errors can quote a line of the key, so they are left out.
fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read the key in {}", path.display()))?;
    ensure!(
        !text.contains("ENCRYPTED PRIVATE KEY") && !text.contains("4,ENCRYPTED"),
        "the key in {} has a passphrase, and the recorder can only use one without",
        path.display()
    );
    PrivateKeyDer::from_pem_slice(text.as_bytes()).ok().with_context(|| format!("{} holds no PEM key", path.display()))
}

#[derive(Debug)]
struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    authorities: Vec<CertificateDer<'static>>,
    verifies: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.standard.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(_) if !self.verifies => Ok(ServerCertVerified::assertion()),
            // `openssl req -x509` makes a certificate that is its own authority. Node.js and OpenSSL take one that the
            // user trusts as a server's own; webpki checks its dates and then refuses it.
            Err(error) if is_authority_as_server(&error) && self.authorities.contains(certificate) => {
                verify_server_name(&certificate.try_into()?, name).map(|()| ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}

fn is_authority_as_server(error: &Error) -> bool {
    let Error::InvalidCertificate(CertificateError::Other(other)) = error else { return false };
    other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
}
