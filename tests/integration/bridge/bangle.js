// node bangle.js APP: runs the app on a stand-in for the watch. Standard input has samples in g,
// each with whether the bridge is connected then; standard output gets what Bluetooth would.
const fs = require("fs");
const vm = require("vm");

const handlers = {};
const on = (event, handler) => (handlers[event] = handler);
const chip = { 0x18: 0xec, 0x1b: 0x00 }; // as the firmware leaves it: running, 4 g, 12.5 Hz
let pollMs = 80, nowMs = 0, isConnected = false, sent = "";

vm.runInNewContext(fs.readFileSync(process.argv[2], "utf8"), {
  getTime: () => 1772435600 + nowMs / 1000,
  E: { getBattery: () => 64 },
  NRF: { on, getSecurityStatus: () => ({ connected: isConnected }) },
  Bluetooth: { println: (line) => (sent += line + "\r\n") },
  Bangle: {
    on,
    setPollInterval: (ms) => (pollMs = ms),
    accelWr(register, value) {
      const isRunning = chip[0x18] & 0x80;
      if (!isRunning || (register === 0x18 && !(value & 0x80))) chip[register] = value;
    },
  },
});

const rangeG = 2 << ((chip[0x18] >> 3) & 3);
const chipMs = 80 / 2 ** (chip[0x1b] & 0x0f);
const asRead = (g) => (Math.max(-rangeG, Math.min(g, rangeG)) * 4) / rangeG;

for (const [x, y, z, connected] of JSON.parse(fs.readFileSync(0, "utf8"))) {
  nowMs += Math.max(pollMs, chipMs);
  if (connected !== isConnected) handlers[(isConnected = connected) ? "connect" : "disconnect"]();
  if (chip[0x18] & 0x80) handlers.accel({ x: asRead(x), y: asRead(y), z: asRead(z) });
}
process.stdout.write(sent);
