//! Watches a response go by without holding any of it back.

use std::convert::Infallible;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::queue::Queue;
use crate::record::capture::Ending;
use crate::record::exchange::{Ended, Incoming as Response, Key, Request};

/// Reports one exchange to the recorder. Dropped before its end, it reports that the client left.
///
/// The default is for traffic that is not recorded.
#[derive(Default)]
pub struct Watch(Option<(Queue, Key, Response)>);

impl Watch {
    pub fn begin(queue: &Queue, request: Request) -> Self {
        Self(queue.request(request).map(|key| (queue.clone(), key, Response::default())))
    }

    pub fn head(&mut self, status: u16, codings: String) {
        if let Some((.., response)) = &mut self.0 {
            response.head(status, codings);
        }
    }

    fn chunk(&mut self, bytes: &Bytes) {
        if let Some((.., response)) = &mut self.0 {
            response.chunk(bytes.clone());
        }
    }

    pub fn end(&mut self, ending: Ending, error: Option<String>) {
        if let Some((queue, key, response)) = self.0.take() {
            queue.response(key, Ended { response, ending, error });
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.end(Ending::Abandoned, None);
    }
}

/// The upstream's response body, on its way to the client.
pub struct Tapped {
    body: Incoming,
    watch: Watch,
    hang_up: HangUp,
}

impl Tapped {
    pub fn new(body: Incoming, mut watch: Watch, hang_up: HangUp) -> Self {
        if body.is_end_stream() {
            watch.end(Ending::Complete, None);
        }
        Self { body, watch, hang_up }
    }
}

impl Body for Tapped {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        if self.hang_up.is_due() {
            return Poll::Pending;
        }
        match ready!(Pin::new(&mut self.body).poll_frame(context)) {
            Some(Ok(frame)) => {
                if let Some(bytes) = frame.data_ref() {
                    self.watch.chunk(bytes);
                }
                if self.body.is_end_stream() {
                    self.watch.end(Ending::Complete, None);
                }
                Poll::Ready(Some(Ok(frame)))
            }
            Some(Err(error)) => {
                self.watch.end(Ending::Cut, Some(describe(error)));
                self.hang_up.0.store(true, Ordering::Relaxed);
                context.waker().wake_by_ref();
                Poll::Pending
            }
            None => {
                self.watch.end(Ending::Complete, None);
                Poll::Ready(None)
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        !self.hang_up.is_due() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// An error with its causes.
pub fn describe(error: impl Into<anyhow::Error>) -> String {
    format!("{:#}", error.into())
}

/// Tells a [`Downstream`] to break off once everything before has been written.
///
/// Failing the body would close the connection too, but hyper then drops what it has buffered, and the client would
/// get less than the upstream sent.
#[derive(Clone, Default)]
pub struct HangUp(Arc<AtomicBool>);

impl HangUp {
    fn is_due(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The connection to a client.
pub struct Downstream {
    pub socket: TcpStream,
    pub hang_up: HangUp,
}

impl AsyncRead for Downstream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl AsyncWrite for Downstream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        if self.hang_up.is_due() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
