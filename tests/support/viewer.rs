//! The least of an HTTP client.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

/// `request` is a method and a path. Gives the status and the body.
pub fn ask(address: &str, request: &str) -> (u16, String) {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(format!("{request} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
}
