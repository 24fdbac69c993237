"""From committed alarms to the broker and to each destination."""
