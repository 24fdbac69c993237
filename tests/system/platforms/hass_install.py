"""Home Assistant in an environment of its own, since it needs a newer Python than kinwatch does."""

from system.platforms.cache import cached, require, run

# The last two are what its `mqtt` and `hassio` components would install for themselves.
PACKAGES = ("homeassistant==2026.12.3", "paho-mqtt==2.1.0", "aiohasupervisor==0.11.0")


def hass_python():
    def install(folder):
        require("micromamba", remedy="install it, to get Python 3.14 from conda-forge")
        print("Installing Home Assistant, which takes a few minutes...", flush=True)
        run("micromamba", "create", "-y", "-p", folder / "env", "-c", "conda-forge", "python=3.14", "pip")
        run(folder / "env/bin/python", "-m", "pip", "install", "--no-compile", *PACKAGES)

    return cached("home-assistant", install, PACKAGES) / "env/bin/python"


if __name__ == "__main__":
    hass_python()
