blueprint:
  name: kinwatch has gone silent
  description: >-
    Rings a carer's Companion app when kinwatch has stopped, frozen or lost the broker, and again each
    hour while that lasts. It also tells kinwatch that it is being watched.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    notify:
      name: Phone
      description: Its notify action, such as notify.mobile_app_sams_phone.
      selector:
        text:
    resident:
      name: Resident
      description: Their id in kinwatch's config.
      selector:
        text:
    safety:
      name: Safety sensor
      description: The resident's, such as binary_sensor.kinwatch_ann_safety.
      selector:
        entity:
          filter:
            integration: mqtt
            domain: binary_sensor
    wait_min:
      name: Minutes to wait
      description: Long enough for a restart.
      default: 5
      selector:
        number:
          min: 0
          max: 59

mode: queued

variables:
  resident: !input resident
  safety: !input safety
  wait_min: !input wait_min

# By the clock, since a wait on a change of state would not outlive the hub's own restart.
triggers:
  - trigger: time_pattern
    minutes: /1

conditions: "{{ states[safety] is not none }}"

actions:
  - choose:
      - conditions: "{{ not is_state(safety, 'unavailable') }}"
        sequence:
          - action: mqtt.publish
            data:
              topic: "kinwatch/{{ resident | string | trim }}/hub/watching"
              payload: watching
      # It rings in two minutes running, so that a late tick cannot skip the hour's only call.
      - conditions: >-
          {{ (now() - states[safety].last_changed).total_seconds() // 60 - wait_min >= 0
             and ((now() - states[safety].last_changed).total_seconds() // 60 - wait_min) % 60 < 2 }}
        sequence:
          - action: !input notify
            data:
              title: kinwatch has gone silent
              message: "Nobody is watching over {{ resident }}. Check the gateway's power and network."
              data:
                tag: "kinwatch-silent-{{ resident }}"
                channel: alarm_stream
                importance: high
                priority: high
                ttl: 0
                push:
                  interruption-level: critical
                  sound: { name: default, critical: 1, volume: 1.0 }
