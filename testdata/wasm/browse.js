// Usage: node browse.js BROWSER ARGUMENT...
// Serves shipped.wasm on the loopback address, and prints what the browser says of its trap.
const page = `<script type="module">
const { instance } = await WebAssembly.instantiateStreaming(fetch("app.wasm"), { env: { host() {} } });
try { instance.exports.run(); } catch (error) {
  const body = error.stack.startsWith(error.name) ? error.stack : error + "\\n" + error.stack;
  fetch("report", { method: "POST", body });
}</script>`;
let browser;
const server = require("http").createServer(async (request, response) => {
  if (request.method === "POST") {
    const text = await require("stream/consumers").text(request);
    console.log(text.trimEnd().replaceAll(`:${server.address().port}/`, ":8000/"));
    browser.kill();
    process.exit();
  }
  const isModule = request.url.endsWith(".wasm");
  response.setHeader("Content-Type", isModule ? "application/wasm" : "text/html");
  response.end(isModule ? require("fs").readFileSync("shipped.wasm") : page);
});
server.listen(0, "127.0.0.1", () => {
  const address = `http://127.0.0.1:${server.address().port}/`;
  browser = require("child_process").spawn(process.argv[2], [...process.argv.slice(3), address], { stdio: "ignore" });
});
