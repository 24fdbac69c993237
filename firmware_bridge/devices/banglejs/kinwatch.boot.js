// Bangle.js to `kinwatch bridge` with driver = "lines". docs/reference/wearables.md says how to install it.
// A file in Storage whose name ends in .boot.js runs behind the clock and every other app.
(function () {
  var CONTROL = 0x18, OUTPUT_RATE = 0x1b; // the accelerometer's registers
  var RANGE_8_G = 0x74, RUNNING = 0x80, AT_100_HZ = 0x43;
  var SCALE = 2; // the firmware goes on reckoning with 4 g, which would clip an impact
  var PERIOD_MS = 20, BATTERY_EVERY_MS = 60000;

  var startS = getTime();
  var isConnected = NRF.getSecurityStatus().connected;
  var batterySentMs = 0;

  function inG(value) {
    return (value * SCALE).toFixed(3);
  }

  function send(accel) {
    if (!isConnected) return;
    var nowMs = Math.round((getTime() - startS) * 1000);
    Bluetooth.println(nowMs + "," + inG(accel.x) + "," + inG(accel.y) + "," + inG(accel.z));
    if (Math.abs(nowMs - batterySentMs) >= BATTERY_EVERY_MS) { // either way, since the clock may be set back
      batterySentMs = nowMs;
      Bluetooth.println("battery," + E.getBattery());
    }
  }

  Bangle.accelWr(CONTROL, RANGE_8_G); // it takes settings only while it stands still
  Bangle.accelWr(OUTPUT_RATE, AT_100_HZ); // twice the polling's, so that each poll finds a new sample
  Bangle.accelWr(CONTROL, RANGE_8_G | RUNNING);
  Bangle.setPollInterval(PERIOD_MS); // this ends power saving too, which would slow down for a still wearer

  NRF.on("connect", function () { isConnected = true; });
  NRF.on("disconnect", function () { isConnected = false; });
  Bangle.on("accel", send);
})();
