"""Connect to the Bluetooth heart-rate service."""

import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import IntFlag

from bleak import BleakClient, BleakScanner
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import BleakError
from bleak.uuids import normalize_uuid_16

from ..errors import UnreadableError
from .packets import ConnectionLost, HeartRateMeasurement, PacketCallback

HEART_RATE_SERVICE = normalize_uuid_16(0x180D)
HEART_RATE_MEASUREMENT = normalize_uuid_16(0x2A37)
RR_UNITS_PER_SECOND = 1024
POLAR_ECG_NAME_PREFIX = "Polar H10"
SCAN_DURATION_S = 5.0


class MeasurementFlag(IntFlag):
    """The first byte of a Heart Rate Measurement, in the GATT Specification Supplement."""

    UINT16_HEART_RATE = 0x01
    CONTACT_DETECTED = 0x02
    CONTACT_SUPPORTED = 0x04
    ENERGY_EXPENDED = 0x08
    RR_INTERVALS = 0x10


def parse_heart_rate_measurement(data: bytes) -> HeartRateMeasurement:
    """Parse a notification; raise `struct.error` if it is truncated.

    polar-python's parser is not used, because it ignores the flags.
    """
    flags = MeasurementFlag(struct.unpack_from("B", data)[0])
    layout = "<xH" if MeasurementFlag.UINT16_HEART_RATE in flags else "<xB"
    if MeasurementFlag.ENERGY_EXPENDED in flags:
        layout += "2x"
    (heart_rate_bpm,) = struct.unpack_from(layout, data)
    rr_data = data[struct.calcsize(layout) :] if MeasurementFlag.RR_INTERVALS in flags else b""
    return HeartRateMeasurement(
        heart_rate_bpm=heart_rate_bpm,
        rr_s=tuple(value / RR_UNITS_PER_SECOND for (value,) in struct.iter_unpack("<H", rr_data)),
        has_contact=(
            MeasurementFlag.CONTACT_DETECTED in flags
            or MeasurementFlag.CONTACT_SUPPORTED not in flags
        ),
    )


async def scan_devices(duration_s: float = SCAN_DURATION_S) -> list[BLEDevice]:
    """List the devices that advertise the heart-rate service, sorted by address."""
    try:
        results = await BleakScanner.discover(duration_s, return_adv=True)
    except (BleakError, OSError) as error:
        raise UnreadableError(
            "Bluetooth is unavailable: check that there is an adapter, that it is switched on, and"
            " that this program may use it."
        ) from error
    devices = [device for device, data in results.values() if _has_heart_rate_service(data)]
    return sorted(devices, key=lambda device: device.address)


def has_polar_ecg(device: BLEDevice) -> bool:
    """Return whether the device's name is that of a Polar H10."""
    return (device.name or "").startswith(POLAR_ECG_NAME_PREFIX)


def _has_heart_rate_service(advertisement: AdvertisementData) -> bool:
    return HEART_RATE_SERVICE in advertisement.service_uuids


class HeartRateTransport:
    """The heart-rate service of the device whose address or name matches `device_id`."""

    no_data_hint = "moisten the strap's electrodes, and put it on"
    _description = "Bluetooth heart-rate sensor"

    def __init__(self, device_id: str) -> None:
        self.name = device_id or f"the {self._description}"
        self._device_id = device_id

    @asynccontextmanager
    async def connect(self, on_packet: PacketCallback) -> AsyncIterator[None]:
        def handle_notification(_characteristic: object, data: bytearray) -> None:
            try:
                on_packet(parse_heart_rate_measurement(bytes(data)))
            except struct.error:  # its intervals are lost, as with a loss of contact
                on_packet(HeartRateMeasurement(heart_rate_bpm=0, rr_s=(), has_contact=False))

        device = await self._find_device()
        async with BleakClient(device, lambda _client: on_packet(ConnectionLost())) as client:
            await client.start_notify(HEART_RATE_MEASUREMENT, handle_notification)
            yield

    def _is_match(self, device: BLEDevice) -> bool:
        name = (device.name or "").casefold()
        identifiers = ("", device.address.casefold(), name, name.rpartition(" ")[2])
        return self._device_id.casefold() in identifiers

    async def _find_device(self) -> BLEDevice:
        """Find the only matching device. Later calls accept only that device's address."""
        devices = list(filter(self._is_match, await scan_devices()))
        if not devices:
            suffix = f" matching {self._device_id!r}" if self._device_id else ""
            raise UnreadableError(
                f"Found no {self._description}{suffix}: put it on, and close its other apps."
            )
        if len(devices) > 1:  # the strongest signal may be another person's
            raise UnreadableError(
                f"Found {len(devices)} matching sensors: select one by the address that"
                " `ecgid sensors` lists."
            )
        (device,) = devices
        self._device_id = device.address
        self.name = format_device_name(device)
        return device


def format_device_name(device: BLEDevice) -> str:
    """Return the advertised name without control characters, or else the address."""
    return "".join(filter(str.isprintable, device.name or "")) or device.address
