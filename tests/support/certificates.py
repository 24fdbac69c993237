"""A home-made certificate authority, as plain as those that people make with openssl."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
LOOPBACK = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))


class Authority:
    """Writes `<name>.crt` in `folder`."""

    def __init__(self, folder, name="ca"):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._name, self._key = folder, name, ec.generate_private_key(ec.SECP256R1())
        self._sign(name, self._key, x509.BasicConstraints(ca=True, path_length=None), days=1)

    def issue(self, name, *, host=LOOPBACK, days=1, password=None):
        """Writes `<name>.crt` and `<name>.key`."""
        key = ec.generate_private_key(ec.SECP256R1())
        self._sign(name, key, x509.SubjectAlternativeName([host]), days)
        lock = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
        (self._folder / f"{name}.key").write_bytes(
            key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock)
        )

    def _sign(self, name, key, extension, days):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (self._name, name))
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(9),
            now + timedelta(days),
        )
        signed = builder.add_extension(extension, critical=False).sign(self._key, hashes.SHA256())
        (self._folder / f"{name}.crt").write_bytes(signed.public_bytes(PEM))
