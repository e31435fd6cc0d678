"""Runs the module's `run` in Wasmtime, and prints the trap."""

import sys

import wasmtime

store = wasmtime.Store()
module = wasmtime.Module.from_file(store.engine, sys.argv[1])
host = wasmtime.Func(store, wasmtime.FuncType([], []), lambda: None)
try:
    wasmtime.Instance(store, module, [host]).exports(store)["run"](store)
except wasmtime.Trap as trap:
    print(trap)
