# A dashboard card: Add card, Manual, and paste this. Put the resident's id in place of "ann".
# It has no Markdown card, which would read a name as markup.
type: vertical-stack
cards:
  - type: conditional
    conditions:
      - condition: state
        entity: binary_sensor.kinwatch_ann_connected
        state_not: "on"
    card:
      type: tile
      entity: binary_sensor.kinwatch_ann_connected
      name: kinwatch is not watching
      icon: mdi:eye-off

  - type: conditional
    conditions:
      - condition: numeric_state
        entity: sensor.kinwatch_ann_open_alarms
        above: 0
    card:
      type: entities
      title: Alarm
      entities:
        - { type: attribute, entity: sensor.kinwatch_ann_alarm, attribute: reason, name: What }
        - { type: attribute, entity: sensor.kinwatch_ann_alarm, attribute: location, name: Where }
        - { type: attribute, entity: sensor.kinwatch_ann_alarm, attribute: time, name: When, format: relative }
        - { type: attribute, entity: sensor.kinwatch_ann_alarm, attribute: status, name: Status }
        - { type: attribute, entity: sensor.kinwatch_ann_alarm, attribute: by, name: Taken by }
        - { entity: button.kinwatch_ann_acknowledge, name: I am on it }
        - { entity: button.kinwatch_ann_resolve, name: It is over }

  - type: entities
    state_color: true
    entities:
      - binary_sensor.kinwatch_ann_safety
      - sensor.kinwatch_ann_open_alarms
      - binary_sensor.kinwatch_ann_fault
      - select.kinwatch_ann_mode
      # Leave these three out for a private resident.
      - sensor.kinwatch_ann_activity
      - sensor.kinwatch_ann_last_activity
      - sensor.kinwatch_ann_last_room
