//! Answers the live view's three requests. None of them changes anything.

use std::{
    net::{SocketAddr, TcpListener, TcpStream},
    os::fd::OwnedFd,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use serde_json::json;
use tiny_http::{Header, Method, Request, Response};
use trepang_footage::records::AnimalRecord;

use super::latest::Latest;
use crate::lock::lock;

const PAGE: &str = include_str!("page.html");
const WORKERS: usize = 4;
/// A viewer that takes nothing for this long loses its answer, and frees its worker.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Server(Arc<tiny_http::Server>);

impl Server {
    pub fn start(address: SocketAddr, latest: &Arc<Mutex<Latest>>) -> Result<Self> {
        // Connections inherit the listener's timeout, which `std` can set only on a stream.
        let socket = TcpStream::from(OwnedFd::from(TcpListener::bind(address)?));
        socket.set_write_timeout(Some(PATIENCE))?;
        log::info!("live view: http://{}/", socket.local_addr()?);
        let listener = TcpListener::from(OwnedFd::from(socket));
        let server = Arc::new(tiny_http::Server::from_listener(listener, None).map_err(|error| anyhow!(error))?);
        for _ in 0..WORKERS {
            let (server, latest) = (server.clone(), latest.clone());
            let serve = move || server.incoming_requests().for_each(|request| answer(request, &latest));
            thread::Builder::new().name("viewer".into()).spawn(serve)?;
        }
        Ok(Self(server))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        (0..WORKERS).for_each(|_| self.0.unblock());
    }
}

fn answer(request: Request, latest: &Mutex<Latest>) {
    let Latest { status, animals, painted: (number, frame), .. } = {
        let latest = &mut *lock(latest);
        latest.asked = Some(Instant::now());
        latest.clone()
    };
    let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
    let (code, kind, body) = match path {
        _ if !matches!(request.method(), Method::Get | Method::Head) => (405, "text/plain", "read-only\n".into()),
        "/" => (200, "text/html; charset=utf-8", PAGE.into()),
        "/status" => {
            let animals: Vec<_> = animals.oldest_ordered().map(AnimalRecord::from).collect();
            (200, "application/json", json!({"status": status, "latest": animals}).to_string())
        }
        "/frame" if number == 0 || query == format!("after={number}") => (204, "text/plain", String::new()),
        "/frame" => (200, "application/json", frame.to_string()),
        _ => (404, "text/plain", "not found\n".into()),
    };
    let headers = [("Content-Type", kind), ("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff")];
    let headers = headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
    // A viewer that has left is no fault of the camera's.
    request.respond(headers.fold(Response::from_data(body).with_status_code(code), Response::with_header)).ok();
}
