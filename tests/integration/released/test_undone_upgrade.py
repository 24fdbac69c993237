"""What install.sh does to the store when it puts the release back."""

import json
import re
import shutil
import subprocess
import sys

from support.buttons import PRESS
from support.commands import listed
from support.stored_home import FIXTURES, StoredHome, entries

RELEASE = FIXTURES / "home-0.1.0"


def test_the_entries_go_back_and_a_call_for_help_of_the_last_seconds_is_still_sent(tmp_path):
    installer = (FIXTURES.parents[1] / "install.sh").read_text()
    restore_entries = re.search(r"restore_entries\(\).*?<<'END'\n(.*?)END\n", installer, re.DOTALL)[1]
    wall_s = json.loads((RELEASE / "expected.json").read_text())["wall_s"]
    saved = shutil.copy(RELEASE / "state/kinwatch.db", tmp_path)
    with StoredHome(tmp_path) as home:
        listener = home.restore(RELEASE).broker.listen()
        home.start(wall_s)
        listener.publish("zigbee2mqtt/cord", PRESS)
        sos = listener.wait_for_alarm(resident="bob", kind="sos", state="raised", sensor="cord")
        home.daemon.kill()
        history = listed(home.daemon, "alarms", "--all")

        store = home.daemon.state_dir / "kinwatch.db"
        subprocess.run([sys.executable, "-c", restore_entries, store, saved], check=True)
        assert entries(home.daemon.state_dir) == entries(RELEASE / "state")
        assert listed(home.daemon, "alarms", "--all") == history
        home.repair()
        home.start(wall_s + 30)
        assert home.phone.wait_for("Bob has called for help").alarm_id == sos["id"]
