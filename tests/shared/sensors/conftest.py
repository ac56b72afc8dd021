"""A virtual Bluetooth strap, built on bumble, and adapters that connect bleak's API to it."""

import asyncio
from collections import deque
from types import SimpleNamespace

import pytest
from bleak.backends.device import BLEDevice
from bleak.exc import BleakError
from bumble import gatt
from bumble.controller import Controller
from bumble.core import UUID
from bumble.device import Device, Peer
from bumble.hci import Address
from bumble.host import Host
from bumble.link import LocalLink
from bumble.profiles.heart_rate_service import HeartRateService
from bumble.transport.common import AsyncPipeSink

from ecgid.shared.sensors import bluetooth, connection, polar

PMD_SERVICE, PMD_CONTROL_POINT, PMD_DATA = (
    f"FB005C8{index}-02E7-F387-1CAD-8ACD2D8DF0C8" for index in range(3)
)
PMD_FEATURES = bytes([0x0F, 0x05, 0x00])  # ECG and acceleration
PMD_MTU_BYTES = 232


def create_device(link, address):
    controller = Controller(address, link=link, public_address=address)
    return Device(address=Address(address), host=Host(controller, AsyncPipeSink(controller)))


class VirtualStrap:
    """Sends `events`: (time_s, value) pairs, on a virtual clock that the sensor code also reads.

    A value is a bumble heart-rate measurement, the bytes of a Polar frame, or None to disconnect.
    """

    def __init__(self, events, name, address):
        self.events = deque(events)
        self.device_info = BLEDevice(address, name, self)
        self.time_s = 0.0
        self.connection_count = 0
        self.control_requests = []
        self.start_status = 0
        self.delivery_event = None
        self._send_task = None

    async def start_peripheral(self, link):
        self.connection_count += 1
        self.delivery_event = asyncio.Event()
        self._device = create_device(link, self.device_info.address)
        heart_rate_service = HeartRateService(lambda _connection: None)
        measurement = heart_rate_service.heart_rate_measurement_characteristic
        properties = gatt.Characteristic.Properties
        self._control_point = gatt.Characteristic(
            PMD_CONTROL_POINT,
            properties.READ | properties.WRITE | properties.NOTIFY,
            gatt.Characteristic.READABLE | gatt.Characteristic.WRITEABLE,
            gatt.CharacteristicValue(read=lambda _: PMD_FEATURES, write=self._handle_request),
        )
        self._data = gatt.Characteristic(PMD_DATA, properties.NOTIFY, gatt.Characteristic.READABLE)
        pmd_service = gatt.Service(PMD_SERVICE, [self._control_point, self._data])
        self._device.add_services([heart_rate_service, pmd_service])
        measurement.on(
            "subscription", lambda central, *_: self._start_sending(central, measurement)
        )
        await self._device.power_on()
        await self._device.start_advertising(advertising_interval_min=1.0)
        return self._device.random_address

    async def _handle_request(self, central, request):
        self.control_requests.append(bytes(request))
        response = bytes([0xF0, *request[:2], self.start_status])
        await self._device.notify_subscribers(self._control_point, response)
        if request[0] == 0x02 and self.start_status in (0, 6):
            self._start_sending(central, self._data)

    def _start_sending(self, central, characteristic):
        self._send_task = asyncio.create_task(self._send_events(central, characteristic))

    async def _send_events(self, central, characteristic):
        await asyncio.sleep(0.05)
        while self.events:
            self.time_s, value = self.events.popleft()
            if value is None:
                await central.disconnect()
                return
            self.delivery_event.clear()
            await self._device.notify_subscribers(characteristic, value)
            await self.delivery_event.wait()


class BumbleClient:
    """The part of `BleakClient` that ecgid uses, over a virtual link."""

    def __init__(self, device_info, disconnected_callback=lambda _client: None):
        self._strap = device_info.details
        self._disconnected_callback = disconnected_callback
        self._is_connected = False

    async def __aenter__(self):
        await self.connect()
        return self

    async def __aexit__(self, *_exception):
        await self.disconnect()

    async def connect(self):
        central = create_device(link := LocalLink(), "F0:F1:F2:F3:F4:F5")
        address = await self._strap.start_peripheral(link)
        await central.power_on()
        self._connection = await central.connect(address)
        self._connection.on("disconnection", self._handle_disconnection)
        self._is_connected = True
        self._peer = Peer(self._connection)
        await self._peer.request_mtu(PMD_MTU_BYTES)
        for service in await self._peer.discover_services():
            await service.discover_characteristics()

    async def disconnect(self):
        if self._is_connected:
            await self._connection.disconnect()

    async def start_notify(self, uuid, callback):
        def handle_value(value):
            callback(uuid, bytearray(value))
            self._strap.delivery_event.set()

        await self._get_characteristic(uuid).subscribe(handle_value)

    async def read_gatt_char(self, uuid):
        return await self._get_characteristic(uuid).read_value()

    async def write_gatt_char(self, uuid, value, response):
        if not self._is_connected:
            raise BleakError("Not connected")
        await self._get_characteristic(uuid).write_value(bytes(value), with_response=response)

    def _get_characteristic(self, uuid):
        return self._peer.get_characteristics_by_uuid(UUID(uuid))[0]

    def _handle_disconnection(self, _reason):
        self._is_connected = False
        self._disconnected_callback(self)


@pytest.fixture(autouse=True)
def add_strap(monkeypatch):
    """Replace the Bluetooth adapter, and return a function that adds a `VirtualStrap` to it."""
    straps = []

    async def discover_devices(_timeout_s, *, return_adv):
        advertisement = SimpleNamespace(service_uuids=[bluetooth.HEART_RATE_SERVICE])
        return {strap.device_info.address: (strap.device_info, advertisement) for strap in straps}

    def create_strap(events=(), name="Polar H10 1A2B3C4D"):
        strap = VirtualStrap(events, name, f"F5:F4:F3:F2:F1:{len(straps):02}")
        straps.append(strap)
        monkeypatch.setattr(connection, "monotonic", lambda: strap.time_s)
        return strap

    monkeypatch.setattr(bluetooth, "BleakScanner", SimpleNamespace(discover=discover_devices))
    monkeypatch.setattr(bluetooth, "BleakClient", BumbleClient)
    monkeypatch.setattr(polar, "BleakClient", BumbleClient)
    monkeypatch.setattr(connection, "RECONNECT_DELAY_S", 0.01)
    return create_strap
