// Yours to fill in.
#pragma once

const char WIFI_NAME[] = "home";
const char WIFI_PASSWORD[] = "";

const char BROKER_HOST[] = "192.168.1.10";
const uint16_t BROKER_PORT = 1883;
// The shipped access list lets the login "ann" write under wearables/ann, and nowhere else.
const char BROKER_USER[] = "ann";
const char BROKER_PASSWORD[] = "";
const char TOPIC[] = "wearables/ann";
