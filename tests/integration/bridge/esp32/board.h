// Stands in for every header of the sketch. Time is made up, samples come from standard input,
// and messages go to standard output. The broker is away from AWAY_FROM_S to AWAY_UNTIL_S.
#pragma once
#include <ucontext.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>

inline int64_t now_ms = 0, task_due_ms = 0, input_ended_ms = -1;
inline ucontext_t main_context, task_context;

inline int64_t esp_timer_get_time() { return 1000 * now_ms; }

// The sampling task has the higher priority, so it runs whenever it is due.
inline void delay(uint32_t ms) {
  int64_t until_ms = now_ms + ms;
  while (task_due_ms <= until_ms) {
    now_ms = task_due_ms;
    swapcontext(&main_context, &task_context);
  }
  now_ms = until_ms;
}

using TickType_t = uint32_t;
const int pdTRUE = 1;
inline TickType_t pdMS_TO_TICKS(uint32_t ms) { return ms; }
inline TickType_t xTaskGetTickCount() { return now_ms; }
inline void vTaskDelayUntil(TickType_t *woken, TickType_t ticks) {
  task_due_ms = *woken += ticks;
  swapcontext(&task_context, &main_context);
}
inline void xTaskCreate(void (*task)(void *), const char *, uint32_t, void *, unsigned, void **) {
  static char stack[1 << 18];
  static auto run = task;
  getcontext(&task_context);
  task_context.uc_stack = {stack, 0, sizeof stack};
  makecontext(&task_context, [] { run(nullptr); }, 0);
}

struct Queue {
  size_t length, item_bytes;
  std::deque<std::string> items;
};
using QueueHandle_t = Queue *;
inline QueueHandle_t xQueueCreate(size_t length, size_t item_bytes) { return new Queue{length, item_bytes, {}}; }
inline int xQueueSend(QueueHandle_t queue, const void *item, TickType_t) {
  if (queue->items.size() == queue->length) return 0;
  queue->items.emplace_back(static_cast<const char *>(item), queue->item_bytes);
  return pdTRUE;
}
inline int xQueueReceive(QueueHandle_t queue, void *item, TickType_t) {
  if (queue->items.empty()) return 0;
  memcpy(item, queue->items.front().data(), queue->item_bytes);
  queue->items.pop_front();
  return pdTRUE;
}

inline struct {
  void begin(unsigned long) {}
  void println(const char *) {}
  void printf(const char *, ...) __attribute__((format(printf, 2, 3))) {}
} Serial;

inline struct {
  void begin() {}
  struct {
    bool getAccel(float *x, float *y, float *z) {
      if (scanf("%f %f %f", x, y, z) == 3) return !std::isnan(*x);
      if (input_ended_ms < 0) input_ended_ms = now_ms;
      return false;
    }
  } Imu;
  struct {
    int32_t getBatteryLevel() { return 73; }
  } Power;
  struct {
    void setBrightness(uint8_t) {}
  } Display;
} M5;

const int WL_CONNECTED = 3;
struct WiFiClient {};
inline struct {
  void begin(const char *, const char *) {}
  int status() { return now_ms < 3000 ? 0 : WL_CONNECTED; }
  bool reconnect() { return true; }
  void waitForConnectResult(unsigned long) { delay(3000); }
} WiFi;

class MQTTClient {
  size_t buffer_bytes;
  int timeout_ms = 1000;
  bool is_connected = false;
  static bool is_away() {
    return now_ms >= 1000 * atol(getenv("AWAY_FROM_S")) && now_ms < 1000 * atol(getenv("AWAY_UNTIL_S"));
  }

 public:
  explicit MQTTClient(int bytes = 128) : buffer_bytes(bytes) {}
  void begin(const char *, int, WiFiClient &) {}
  void setTimeout(int ms) { timeout_ms = ms; }
  int returnCode() { return 0; }
  bool loop() { return is_connected; }  // as on a real link, it is a missing answer that shows the loss
  bool connect(const char *, const char *, const char *) {
    delay(is_away() ? 3000 : 20);
    return is_connected = !is_away();
  }
  bool publish(const char *topic, const char *text, int length, bool, int qos) {
    if (is_connected && is_away()) {
      if (qos == 0) return true;  // and it is lost
      delay(timeout_ms);
      is_connected = false;
    }
    return is_connected && 9 + strlen(topic) + length <= buffer_bytes && puts(text) >= 0;
  }
};

void setup();
void loop();

int main() {
  setup();
  while (input_ended_ms < 0 || now_ms < input_ended_ms + 30000) loop();
}
