blueprint:
  name: kinwatch asks the resident
  description: >-
    Says kinwatch's question aloud when it suspects a fall, or is about to report a long silence,
    so that the resident can stop a false alarm. It asks three times, unless they answer sooner.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    resident:
      name: Resident
      description: Their id in kinwatch's config.
      selector:
        text:
    voice:
      name: Voice
      selector:
        entity:
          filter:
            domain: tts
    speakers:
      name: Speakers
      selector:
        entity:
          multiple: true
          filter:
            domain: media_player
    on_start:
      name: Also, when it asks
      description: Such as turning on a lamp. The question is in the variable prompt.text.
      default: []
      selector:
        action:
    on_end:
      name: When it stops asking
      default: []
      selector:
        action:

# The end of the prompt cuts the asking short.
mode: restart

trigger_variables:
  resident: !input resident

triggers:
  - trigger: mqtt
    topic: "kinwatch/{{ resident | trim }}/prompt"
    qos: 1

variables:
  prompt: "{{ trigger.payload_json }}"

actions:
  - if: "{{ prompt.active }}"
    then:
      # Side by side, so that a lamp that fails does not silence the speaker, nor the reverse.
      - parallel:
          - sequence: !input on_start
          - repeat:
              count: 3
              sequence:
                - action: tts.speak
                  continue_on_error: true
                  target:
                    entity_id: !input voice
                  data:
                    media_player_entity_id: !input speakers
                    message: "{{ prompt.text }}"
                - delay: 10
    else: !input on_end
