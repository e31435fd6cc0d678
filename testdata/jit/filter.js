// Copies a jitdump's header and the records of script.js, with the build
// directory renamed. Lists the line records that it keeps on standard output.
// Usage: node filter.js INPUT OUTPUT OLD_DIRECTORY NEW_DIRECTORY
const fs = require("fs");

const [input, output, from, to] = process.argv.slice(2);
const LOAD = 0, DEBUG_INFO = 2, UNWIND_INFO = 4;
const dump = fs.readFileSync(input);
const hex = (number) => "0x" + number.toString(16);

// Sets the size of a record that was put together from parts.
function sized(parts) {
  const record = Buffer.concat(parts);
  record.writeUInt32LE(record.length, 4);
  return record;
}

// The renamed string at an offset with its NUL, and the offset after it.
function string(record, offset) {
  const end = record.indexOf(0, offset) + 1;
  return [Buffer.from(record.toString("latin1", offset, end).replace(from, to), "latin1"), end];
}

function renameLoad(record) {
  const [name, end] = string(record, 56);
  return sized([record.subarray(0, 56), name, record.subarray(end)]);
}

function renameDebugInfo(record) {
  const parts = [record.subarray(0, 32)];
  const start = record.readBigUInt64LE(16);
  let offset = 32;
  for (let left = record.readBigUInt64LE(24); left > 0; left--) {
    const [file, end] = string(record, offset + 16);
    const address = record.readBigUInt64LE(offset);
    console.log(`  ${hex(address)} +${hex(address - start)}`,
      record.readUInt32LE(offset + 8), record.readUInt32LE(offset + 12));
    parts.push(record.subarray(offset, offset + 16), file);
    offset = end;
  }
  // V8 pads these records to eight bytes.
  return sized([...parts, Buffer.alloc(-Buffer.concat(parts).length & 7)]);
}

let offset = dump.readUInt32LE(8);
const kept = [dump.subarray(0, offset)];
let pending = [];
while (offset < dump.length) {
  const record = dump.subarray(offset, offset + dump.readUInt32LE(offset + 4));
  offset += record.length;
  const type = record.readUInt32LE(0);
  if (type === DEBUG_INFO || type === UNWIND_INFO) {
    pending.push(record);
  } else if (type === LOAD) {
    const name = string(record, 56)[0].toString("latin1").slice(0, -1);
    if (name.includes("script.js")) {
      console.log(hex(record.readBigUInt64LE(32)), hex(record.readBigUInt64LE(40)), name);
      for (const before of pending) {
        // Records with damaged file names cannot be parsed, and are copied as they are.
        const named = before.readUInt32LE(0) === DEBUG_INFO && before.includes(from);
        kept.push(named ? renameDebugInfo(before) : before);
      }
      kept.push(renameLoad(record));
    }
    pending = [];
  }
}
fs.writeFileSync(output, Buffer.concat(kept));
