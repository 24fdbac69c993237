"""What can go wrong between a device and the bridge. Each ends one connection, and another is tried."""


class DeviceError(Exception):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}; {remedy}")
        self.remedy = remedy


class GarbledError(DeviceError):
    """Bytes come, but they are not what the driver speaks."""
