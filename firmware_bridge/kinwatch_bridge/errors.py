"""What can go wrong between a device and the bridge. Each ends one connection, and another is tried."""


class DeviceError(Exception):
    """A failure of a device or its link, with the remedy."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}; {remedy}")
        self.remedy = remedy


class GarbledError(DeviceError):
    """Bytes arrive, but they are not in the driver's protocol."""
