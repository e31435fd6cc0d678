//! Every test that drives the built program or the library, in one program that links once.

mod crashes;
mod debuggers;
mod finding;
mod in_place;
mod inference;
mod jit;
mod library;
mod limits;
mod linux;
mod macos;
mod managed;
mod manual;
mod microsoft;
mod mixed;
mod one_shot;
mod patterns;
mod peers;
mod producers;
mod reports;
mod sanitizers;
mod standin;
mod streams;
mod support;
mod terminal;
mod traps;
mod windows;
