"""Connect to the ECG stream of a Polar H10, through the Polar Measurement Data (PMD) service.

polar-python encodes the request and decodes the frames. Its `PolarDevice` is not used, because it
ignores a refusal to start and does not report a disconnection.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import numpy as np
from bleak import BleakClient
from bleak.backends.device import BLEDevice
from bleak.exc import BleakError
from polar_python.constants import (
    PmdControlOperationCode,
    PmdControlPointErrorCode,
    PmdMeasurementType,
    PmdSettingType,
    PolarCharacteristic,
)
from polar_python.models import ECGData, MeasurementSettings, PmdDataFrame

from ..errors import UnreadableError
from .bluetooth import POLAR_ECG_NAME_PREFIX, HeartRateTransport, has_polar_ecg
from .packets import ConnectionLost, PacketCallback, SampleBlock

NOMINAL_RATE_HZ = 130
RESOLUTION_BITS = 14
SAMPLE_SIZE_BYTES = 3
CONTROL_POINT = PolarCharacteristic.PMD_CONTROL_POINT.value
START_REQUEST = MeasurementSettings(
    PmdMeasurementType.ECG,
    [
        MeasurementSettings.SettingType(PmdSettingType.SAMPLE_RATE, [NOMINAL_RATE_HZ]),
        MeasurementSettings.SettingType(PmdSettingType.RESOLUTION, [RESOLUTION_BITS]),
    ],
).to_bytes()
STOP_REQUEST = bytes([PmdControlOperationCode.STOP, PmdMeasurementType.ECG])
# A status byte follows this prefix.
START_RESPONSE_PREFIX = bytes([0xF0, PmdControlOperationCode.START, PmdMeasurementType.ECG])
# The stream of a lost connection may still be running.
STARTED_STATUSES = (
    PmdControlPointErrorCode.SUCCESS,
    PmdControlPointErrorCode.ERROR_ALREADY_IN_STATE,
)
STATUS_NAMES = {status.value: status.name for status in PmdControlPointErrorCode}


def parse_ecg_frame(data: bytearray) -> SampleBlock:
    """Parse a notification to µV; raise `ValueError` unless it is a whole ECG frame of type 0."""
    frame = PmdDataFrame.from_bytes(data, lambda _measurement_type: 1.0)  # ECG has no scale factor
    if frame.measurement_type != PmdMeasurementType.ECG:
        raise ValueError(f"The frame's measurement type is {frame.measurement_type.name}.")
    if not frame.data_content or len(frame.data_content) % SAMPLE_SIZE_BYTES:
        raise ValueError(f"The frame has {len(frame.data_content)} bytes of samples.")
    return SampleBlock(np.array(ECGData.from_dataframe(frame).data, float), frame.timestamp)


class PolarTransport(HeartRateTransport):
    """The ECG stream of a Polar H10, in µV."""

    _description = POLAR_ECG_NAME_PREFIX

    @asynccontextmanager
    async def connect(self, on_packet: PacketCallback) -> AsyncIterator[None]:
        def handle_frame(_characteristic: object, data: bytearray) -> None:
            with suppress(ValueError):  # the next frame's timestamp shows the gap
                on_packet(parse_ecg_frame(data))

        device = await self._find_device()
        async with BleakClient(device, lambda _client: on_packet(ConnectionLost())) as client:
            await client.start_notify(PolarCharacteristic.PMD_DATA.value, handle_frame)
            try:
                await self._start_stream(client)
                yield
            finally:  # an H10 whose stream is not stopped stays on until its battery is empty
                with suppress(BleakError):  # the connection may already be lost
                    await client.write_gatt_char(CONTROL_POINT, STOP_REQUEST, response=True)

    async def _start_stream(self, client: BleakClient) -> None:
        statuses: asyncio.Queue[int] = asyncio.Queue()

        def handle_response(_characteristic: object, data: bytearray) -> None:
            if data.startswith(START_RESPONSE_PREFIX):
                statuses.put_nowait(data[len(START_RESPONSE_PREFIX)])

        features = await client.read_gatt_char(CONTROL_POINT)
        if not features[1] & 1 << PmdMeasurementType.ECG:
            raise UnreadableError(f"{self.name} offers no ECG: use the sensor heart-rate.")
        await client.start_notify(CONTROL_POINT, handle_response)
        await client.write_gatt_char(CONTROL_POINT, START_REQUEST, response=True)
        if (status := await statuses.get()) not in STARTED_STATUSES:
            raise UnreadableError(
                f"{self.name} refused to start its ECG, with status"
                f" {STATUS_NAMES.get(status, status)}."
            )

    def _is_match(self, device: BLEDevice) -> bool:
        return super()._is_match(device) and (bool(self._device_id) or has_polar_ecg(device))
