// Stops under a debugger inside six optimized functions.
// Run with --allow-natives-syntax --no-turbo-inlining.
let steps = 0;

function fail(signal) {
  steps += 1;
  process.kill(process.pid, signal); // @fail_calls_kill
  steps += 2;
}

function check(signal) {
  steps += 1;
  fail(signal); // @check_calls_fail
  steps += 3;
}

function parse(signal) {
  steps += 1;
  check(signal); // @parse_calls_check
  steps += 4;
}

function load(signal) {
  steps += 1;
  parse(signal); // @load_calls_parse
  steps += 5;
}

function work(signal) {
  steps += 1;
  load(signal); // @work_calls_load
  steps += 6;
}

function run(signal) {
  steps += 1;
  work(signal); // @run_calls_work
  steps += 7;
}

const chain = [fail, check, parse, load, work, run];
for (const f of chain) %PrepareFunctionForOptimization(f);
run(0);
run(0);
for (const f of chain) %OptimizeFunctionOnNextCall(f);
run(0);
run("SIGTRAP");
