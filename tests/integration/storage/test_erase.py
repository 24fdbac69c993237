"""`erase --resident` finds a resident's entries by whom they are about, whatever words they hold."""

from contextlib import closing

import msgspec

from kinwatch.storage.database import Transaction, Writer, reading
from support.buttons import button_home
from support.commands import call, done


def test_entries_go_without_any_history_and_others_stay_though_they_name_the_resident(make_daemon):
    def entries_of(resident, words):
        values = {
            ("outbox/phone", resident): {"body": words, "alarms": [{"resident": resident}]},
            ("memory/ntfy", resident): {"resident": resident, "alarm": words},
            ("memory/centre", resident): [resident, words],
            (f"resident/{resident}", "mode"): words,
            ("bundles", f"/state/models/{resident}/1.kinwatch"): "waist",
        }
        return {place: msgspec.json.encode(value) for place, value in values.items()}

    daemon = make_daemon(button_home() + button_home("bob"))
    store = daemon.state_dir / "kinwatch.db"
    others = entries_of("bob-2", "bob") | {("memory/live board", "token"): b'{"login": "bob"}'}
    with closing(Writer(store)) as writer:
        writer.write(Transaction(entries=entries_of("bob", "ann") | others))
    done(call(daemon, "erase", "--yes", "--resident", "bob"))
    with reading(store) as reader:
        assert reader.entries() == others
