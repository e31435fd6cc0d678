//! How a connection is made. It differs from ureq's own way in two steps: TLS has the verifier of
//! `trust`, and a plain request is handed to its proxy, since most refuse a tunnel for one.

use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq::config::Config;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout,
    SocksConnector, TcpConnector, Transport, TransportAdapter,
};
use ureq::{Agent, Error, ProxyProtocol};

use super::trust;

/// `config` has no proxy. Each request brings its own.
pub fn agent(config: Config) -> Agent {
    let connector = ProxyConnector(config.clone())
        .chain(SocksConnector::default())
        .chain(ConnectProxyConnector::default())
        .chain(TcpConnector::default())
        .chain(TlsConnector::default());
    Agent::with_parts(config, connector, DefaultResolver::default())
}

/// Holds the settings for the connection to the proxy itself.
#[derive(Debug)]
struct ProxyConnector(Config);

impl Connector for ProxyConnector {
    type Out = ViaProxy;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        _: Option<()>,
    ) -> Result<Option<ViaProxy>, Error> {
        let proxy = details.config.proxy().filter(|proxy| {
            matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https)
                && !details.needs_tls()
        });
        let (Some(proxy), Some(server)) = (proxy, details.uri.authority()) else { return Ok(None) };
        let transport = (details.run_connector)(&ConnectionDetails {
            uri: proxy.uri(),
            addrs: details.resolver.resolve(proxy.uri(), &self.0, details.timeout)?,
            config: &self.0,
            current_time: Arc::clone(&details.current_time),
            run_connector: Arc::clone(&details.run_connector),
            register_shutdown: Arc::clone(&details.register_shutdown),
            ..*details
        })?;
        Ok(Some(ViaProxy { transport, origin: format!("http://{server}") }))
    }
}

/// Puts the server's name into the first line of each request, where a proxy looks for it.
#[derive(Debug)]
struct ViaProxy {
    transport: Box<dyn Transport>,
    origin: String,
}

impl Transport for ViaProxy {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.transport.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let output = self.transport.buffers().output();
        let Some(rest) = output[..amount].strip_prefix(b"GET /") else {
            return self.transport.transmit_output(amount, timeout);
        };
        let request = [b"GET ", self.origin.as_bytes(), b"/", rest].concat();
        for part in request.chunks(output.len()) {
            self.transport.buffers().output()[..part.len()].copy_from_slice(part);
            self.transport.transmit_output(part.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.transport.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.transport.is_open()
    }
}

/// The system's certificates are read when the first connection needs them.
#[derive(Debug, Default)]
struct TlsConnector(OnceLock<Result<Arc<ClientConfig>, rustls::Error>>);

impl<Below: Transport> Connector<Below> for TlsConnector {
    type Out = Either<Below, Encrypted>;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        below: Option<Below>,
    ) -> Result<Option<Self::Out>, Error> {
        let below = match below {
            Some(below) if details.needs_tls() => below,
            plain => return Ok(plain.map(Either::A)),
        };
        let failed = |error| Error::Io(std::io::Error::other(error));
        let config = self.0.get_or_init(trust::client_config).clone().map_err(failed)?;
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let host = ServerName::try_from(host.to_owned()).map_err(|_| Error::HostNotFound)?;
        let mut socket = TransportAdapter::new(below.boxed(), Arc::clone(&details.current_time));
        socket.set_timeout(details.timeout);
        let mut session = ClientConnection::new(config, host).map_err(failed)?;
        session.complete_io(&mut socket)?;
        let buffers = LazyBuffers::new(
            details.config.input_buffer_size(),
            details.config.output_buffer_size(),
        );
        let stream = StreamOwned::new(session, socket);
        Ok(Some(Either::B(Encrypted { stream, buffers })))
    }
}

struct Encrypted {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    /// Of the plain text.
    buffers: LazyBuffers,
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let count = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(count);
        Ok(count > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

impl std::fmt::Debug for Encrypted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Encrypted").finish_non_exhaustive()
    }
}
