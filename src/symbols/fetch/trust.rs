//! Which certificates are accepted: those that the system's are, and a self-signed one that is
//! itself among the system's.
//!
//! `openssl req -x509` marks a certificate as an authority's, and names the host only in its
//! subject. rustls takes neither from a server, but curl does once the user has trusted it.

use std::sync::Arc;

use bstr::ByteSlice;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;
use webpki::EndEntityCert;

/// The identifier of a common name, in DER.
const COMMON_NAME: &[u8] = b"\x06\x03\x55\x04\x03";

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but needs no CMake and builds in half the time"
)]
pub fn client_config() -> Result<Arc<ClientConfig>, Error> {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = SystemTrust(Verifier::new(Arc::clone(&provider))?);
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(Arc::new(builder.with_no_client_auth()))
}

#[derive(Debug)]
struct SystemTrust(Verifier);

impl ServerCertVerifier for SystemTrust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let error = match self.0.verify_server_cert(certificate, chain, host, ocsp, now) {
            Err(Error::InvalidCertificate(error)) if is_about_form(&error) => error,
            verdict => return verdict,
        };
        if !rustls_native_certs::load_native_certs().certs.contains(certificate) {
            let is_about_name = matches!(error, CertificateError::NotValidForNameContext { .. });
            return Err(if is_about_name { error } else { CertificateError::UnknownIssuer }.into());
        }
        if !names(certificate, host) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}

/// Both of these errors come only after the certificate's dates have been checked.
fn is_about_form(error: &CertificateError) -> bool {
    match error {
        CertificateError::Other(other) => {
            matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        _ => matches!(error, CertificateError::NotValidForNameContext { .. }),
    }
}

/// The common name counts only in a certificate that has no other names.
fn names(certificate: &CertificateDer<'_>, host: &ServerName<'_>) -> bool {
    let Ok(certificate) = EndEntityCert::try_from(certificate) else { return false };
    match certificate.verify_is_valid_for_subject_name(host) {
        Ok(()) => true,
        Err(webpki::Error::CertNotValidForName(names)) if names.presented.is_empty() => {
            let Some((_, [_kind, length, rest @ ..])) =
                certificate.subject().rsplit_once_str(COMMON_NAME)
            else {
                return false;
            };
            let name = rest.get(..usize::from(*length));
            name.is_some_and(|name| name.eq_ignore_ascii_case(host.to_str().as_bytes()))
        }
        Err(_) => false,
    }
}
