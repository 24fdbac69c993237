// An M5StickC Plus, or another ESP32 that M5Unified knows, as a wearable that needs no bridge.
// It needs the libraries M5Unified and MQTT 2.5 (256dpi/arduino-mqtt).
// docs/reference/wearables.md says how to install it.
#include <M5Unified.h>
#include <MQTT.h>
#include <WiFi.h>
#include <esp_timer.h>

#include "settings.h"

const int RATE_HZ = 50;
const int BATCH_SAMPLES = 25;
const int BACKLOG_BATCHES = 240;  // two minutes, in 40 kB
const int MESSAGE_BYTES = 1024;   // a batch at 16 g on every axis takes about 730
const int QOS = 1;                // a batch is kept until the broker has confirmed it
const int CONFIRM_WITHIN_MS = 3000;
const uint32_t RETRY_MS = 2000;
const uint32_t DAEMON_BACK_WITHIN_MS = 9000;  // of the broker, which may have forgotten its session

struct Batch {
  int64_t start_us;  // since power-on; millis() would wrap round after 49 days
  int32_t battery_percent;
  int32_t count;
  int16_t accel_mg[BATCH_SAMPLES][3];
};

WiFiClient network;
MQTTClient broker(MESSAGE_BYTES + sizeof TOPIC + 8);  // its own 128 bytes would refuse every message
QueueHandle_t backlog;

// Over the limit the oldest go: it is the newest that tell whether someone needs help now.
void keep(Batch &batch) {
  if (batch.count == 0) return;
  batch.battery_percent = M5.Power.getBatteryLevel();  // here, since it shares a bus with the sensor
  Batch oldest;
  while (xQueueSend(backlog, &batch, 0) != pdTRUE) xQueueReceive(backlog, &oldest, 0);
  batch.count = 0;
}

// A task of its own, since a call to the network may block for seconds.
void sample(void *) {
  Batch batch = {};
  TickType_t woken = xTaskGetTickCount();
  for (;;) {
    vTaskDelayUntil(&woken, pdMS_TO_TICKS(1000 / RATE_HZ));
    float accel_g[3];
    if (!M5.Imu.getAccel(&accel_g[0], &accel_g[1], &accel_g[2])) {
      keep(batch);  // and leave a gap: a value sent again would look like stillness
      continue;
    }
    if (batch.count == 0) batch.start_us = esp_timer_get_time();
    for (int axis = 0; axis < 3; axis++) batch.accel_mg[batch.count][axis] = lroundf(1000 * accel_g[axis]);
    if (++batch.count == BATCH_SAMPLES) keep(batch);
  }
}

bool publish(const Batch &batch) {
  static char text[MESSAGE_BYTES];
  char *at = text, *end = text + sizeof text;
  at += snprintf(at, end - at, "{\"time\":%.3f,\"rate_hz\":%d,", batch.start_us / 1e6, RATE_HZ);
  if (batch.battery_percent >= 0) at += snprintf(at, end - at, "\"battery\":%d,", (int)batch.battery_percent);
  at += snprintf(at, end - at, "\"accel\":");
  for (int index = 0; index < batch.count; index++) {
    const int16_t *mg = batch.accel_mg[index];
    at += snprintf(at, end - at, "%c[%.3f,%.3f,%.3f]", index ? ',' : '[', mg[0] / 1e3, mg[1] / 1e3, mg[2] / 1e3);
  }
  snprintf(at, end - at, "]}");
  return broker.publish(TOPIC, text, strlen(text), false, QOS);
}

void connect() {
  if (WiFi.status() != WL_CONNECTED) {
    Serial.println("No Wi-Fi yet; check WIFI_NAME and WIFI_PASSWORD, and that it has 2.4 GHz");
    WiFi.reconnect();
    WiFi.waitForConnectResult(15000);
  } else if (broker.connect(TOPIC, BROKER_USER, BROKER_PASSWORD)) {
    Serial.println("Connected to the broker");
    delay(DAEMON_BACK_WITHIN_MS);
    return;
  } else {
    Serial.printf("No broker (code %d); check BROKER_HOST, or for code 4 or 5 the login\n", (int)broker.returnCode());
  }
  delay(RETRY_MS);
}

void setup() {
  M5.begin();  // sets the range to 8 g
  Serial.begin(115200);
  M5.Display.setBrightness(0);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  broker.begin(BROKER_HOST, BROKER_PORT, network);
  broker.setTimeout(CONFIRM_WITHIN_MS);
  backlog = xQueueCreate(BACKLOG_BATCHES, sizeof(Batch));
  xTaskCreate(sample, "sample", 4096, nullptr, 2, nullptr);
}

void loop() {
  static Batch next;
  static bool has_next = false;
  if (!broker.loop()) return connect();
  has_next = has_next || xQueueReceive(backlog, &next, 0) == pdTRUE;
  if (has_next && publish(next)) has_next = false;
  delay(10);
}
