// Uses the JIT, the collector, worker threads, the thread pool, a child and a caught stack overflow.
const { execFileSync } = require("child_process");
const { createHash } = require("crypto");
const { promisify } = require("util");
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");
const zlib = require("zlib");

function digest(seed) {
  const hash = createHash("sha256");
  for (let round = 0; round < 20000; round++)
    hash.update(JSON.stringify({ seed, round, padding: Buffer.alloc(round % 50).toString("hex") }));
  return hash.digest("hex");
}

const ask = (seed) =>
  new Promise((done) => new Worker(__filename, { workerData: seed }).on("message", done));
const descend = () => 1 + descend();

async function main() {
  console.log(await Promise.all([1, 2].map(ask)));
  console.log((await promisify(zlib.gzip)(digest(3).repeat(1000))).length);
  console.log(execFileSync(process.execPath, ["-p", "6 * 7"], { encoding: "utf8" }));
  try {
    descend();
  } catch (error) {
    console.log(error.name);
  }
  process.exitCode = 3;
}

if (isMainThread) main();
else parentPort.postMessage(digest(workerData));
