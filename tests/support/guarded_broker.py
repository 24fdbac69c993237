"""Mosquitto under the shipped config and access list, with a login for each role."""

import getpass
import subprocess
from pathlib import Path

from support.mosquitto import Mosquitto, find_mosquitto

SHIPPED = Path(__file__).parents[2] / "configs/mosquitto"
USERS = ("kinwatch", "carer", "speaker", "homeassistant", "zigbee2mqtt", "zwave", "kettle", "ann")


def password_of(user):
    return f"s3cret-öf-{user}"


def write_logins(path, users=USERS):
    find_mosquitto()  # mosquitto_passwd comes with it
    path.write_text("".join(f"{user}:{password_of(user)}\n" for user in users), encoding="utf-8")
    path.chmod(0o600)
    subprocess.run(["mosquitto_passwd", "-U", path], check=True)


class GuardedBroker(Mosquitto):
    """Only the paths and the listener differ from what is shipped."""

    def __init__(self, folder):
        super().__init__(folder)
        write_logins(folder / "kinwatch.passwd")
        (folder / "kinwatch.acl").write_bytes((SHIPPED / "kinwatch.acl").read_bytes())
        shipped = (SHIPPED / "mosquitto.conf").read_text().replace("/etc/mosquitto", str(folder))
        assert shipped.count("\nlistener ") == shipped.count("\nlistener 1883\n") == 1
        shipped = shipped.replace("\nlistener 1883\n", f"\nlistener {self.port} 127.0.0.1\n")
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\npersistence_location {folder}/\n{shipped}"
        )

    def login(self, user, topic="#"):
        return self.listen(topic, prepare=lambda client: client.username_pw_set(user, password_of(user)))

    def table(self):
        """The daemon's `[mqtt]`."""
        return (
            f'\n[mqtt]\nport = {self.port}\ngateway = "test"\n'
            f'username = "kinwatch"\npassword = "{password_of("kinwatch")}"\n'
        )
