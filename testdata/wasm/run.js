// Usage: node run.js MODULE EXPORT
const bytes = require("fs").readFileSync(process.argv[2]);
const env = { host: () => instance.exports.run() };
const instance = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env });
instance.exports[process.argv[3]]();
