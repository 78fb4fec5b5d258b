"""What is known of the messages of common systems. The first shape that fits counts."""

from __future__ import annotations

from dataclasses import replace

from .paths import ORIGIN
from .shapes import Availability, NoReading, Readings, Shape


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


MODES = _words("*mode *Mode *mode_* preset* action *behavior *behaviour *effect running_state")

_ZIGBEE = r"(?:.*/)?(?:zigbee2mqtt|z2m)[^/]*"
_ZIGBEE_STATE = Readings(
    topic=rf"{_ZIGBEE}/.+",
    time=("last_seen",),
    skip=_words(
        "device.* update.* update_available last_seen elapsed action_* *calibration *_precision "
        "color_options.* level_config.* *schedule* *_startup"
    ),
    texts=(*MODES, "*memory", "indicator*"),
)
ZIGBEE2MQTT = (
    Availability(topic=rf"({_ZIGBEE})/bridge/state"),
    Availability(topic=rf"({_ZIGBEE}/.+)/availability"),
    NoReading(topic=rf"{_ZIGBEE}/(?:bridge/.*|.+/[sg]et(?:/[^/]+)?)"),
    _ZIGBEE_STATE,
    # Under a base topic of the user's choice.
    Availability(topic=r"(.+)/bridge/state"),
    NoReading(
        topic=r".+/bridge/(?:info|devices|groups|logging|definitions|(?:request|response)/.+)"
    ),
    replace(_ZIGBEE_STATE, topic=r".+", needs=("linkquality",)),
)

_TELE = r"(?=(?:.*/)?(?:tele|stat)/).+"  # FullTopic may put the prefix before or after the device
TASMOTA = (
    Availability(topic=r"(.+)/LWT", ending="LWT"),
    NoReading(topic=r"(?:.*/)?cmnd/.+|tasmota/discovery/.+"),
    NoReading(topic=rf"{_TELE}/(?:INFO\d|RESULT|STATUS\d*|UPTIME|HASS_STATE|LOGGING|MARGINS)"),
    Readings(
        topic=rf"{_TELE}/STATE",
        time=("Time",),
        only=_words("POWER POWER? POWER?? Dimmer Dimmer? FanSpeed"),
    ),
    Readings(
        topic=rf"{_TELE}/(?:SENSOR|POWER\d*)",
        time=("Time",),
        skip=_words(
            "Time Epoch *Unit TotalStartTime Yesterday* Period Period.* Device Name Endpoint"
        ),
    ),
)

_SHELLY = r"(?:.*/)?(?i:shell(?:y|ies))[^/]*"
_SHELLY_FIELDS = _words(
    "id source tF temperature_f by_minute.* counters.* minute_ts timestamp is_valid units *timer* "
    "errors.* flags.* calibrated* user_calibrated_phase.* sys.* wifi.* cloud.* mqtt.* ble.* ws.* "
    "eth.* knx.* matter.* zigbee.* script:*"
)
_SHELLY_INFO = _words(
    "time unixtime wifi_sta.* has_update update.* mac cfg_changed_cnt actions_stats.* ram_* fs_* "
    "uptime fw_info.* ps_mode dbg_flags act_reasons.* connect_retries ping_check v_data ct_calst "
    "schedule* boost_minutes event event_cnt"
)
SHELLY = (
    Availability(topic=rf"({_SHELLY}(?:/.+)?)/online", words=("false", "true")),
    NoReading(
        topic=rf"{_SHELLY}(?:/.+)?/(?:announce|settings|set|command(?:/.+)?|(?<!events/)rpc"
        r"|input_event/\d+|longpush/\d+|sensor/act_reasons|debug/log|status/[a-z_]+)"
    ),
    Readings(
        topic=r"(.+)/events/rpc",
        needs=("src", "method", "params"),
        fields="params",
        time=("params.ts",),
        skip=(*_SHELLY_FIELDS, "ts", "events.*"),
    ),
    Readings(topic=r".+/status/[a-z][a-z0-9]*:[0-9]+", skip=_SHELLY_FIELDS),
    Readings(topic=rf"{_SHELLY}/.+", time=("unixtime",), skip=_SHELLY_FIELDS + _SHELLY_INFO),
)

_RADIO = _words(
    "time model id channel type subtype mic mod protocol description freq freq? rssi snr noise "
    "sequence_num message_type msg_type flags raw* data"
)
_NOT_RADIO = _words("feed value device_id deviceId sensor_id")
RTL_433 = (
    NoReading(topic=r"(?:.*/)?rtl_433(?:/.+)?/states"),
    Readings(topic=r"(?:.*/)?rtl_433/(?:.+/)?devices/.+", skip=_RADIO),
    *(
        Readings(
            needs=("time", "model", number),
            unless=_NOT_RADIO,
            feed=(ORIGIN, "model", "id", "channel"),
            time=("time",),
            skip=_RADIO,
        )
        for number in ("id", "channel")
    ),
)

# Line protocol is decoded into the shape of Telegraf's JSON.
TELEGRAF = (
    Readings(
        needs=("name", "tags", "fields"),
        fields="fields",
        feed=("name",),
        tags="tags",
        time=("timestamp",),
        typed=True,
    ),
    Readings(  # as InfluxDB's own clients write a point
        needs=("measurement", "tags", "fields"),
        fields="fields",
        feed=("measurement",),
        tags="tags",
        time=("time",),
        typed=True,
    ),
)

SPARKPLUG = (
    Availability(needs=("edge", "state"), topic=r"spBv1\.0/.+", feed="edge"),
    Readings(
        needs=("edge", "metrics"),
        topic=r"spBv1\.0/.+",
        fields="metrics",
        feed=("edge",),
        time=("timestamp",),
        skip=("bdSeq", "Node Control/*", "Device Control/*", "Node Info/*", "Properties/*"),
        typed=True,
    ),
    NoReading(topic=r"spBv1\.0/(?:STATE/.+|[^/]+/[ND]CMD/.+)"),
)

THE_THINGS_STACK = (
    NoReading(topic=r"v3/[^/]+/devices/[^/]+/(?:down/.+|up/normalized)"),
    Readings(
        needs=("end_device_ids", "uplink_message"),
        fields="uplink_message.decoded_payload",
        raw="uplink_message.frm_payload",
        feed=("end_device_ids.device_id",),
        time=("received_at", "uplink_message.received_at"),
        skip=("bytes.*",),
    ),
    NoReading(needs=("end_device_ids",)),
)

CHIRPSTACK = (
    NoReading(topic=r"application/[^/]+/device/[^/]+/(?:command/.+|event/(?!up\Z).+)"),
    NoReading(topic=r"(?:.*/)?gateway/[0-9a-f]{16}/(?:event|command|state)/.+"),
    *(
        Readings(
            needs=("deviceInfo", field),
            fields="object",
            raw="data",
            feed=("deviceInfo.deviceName",),
            time=("time",),
        )
        for field in ("object", "deduplicationId", "fCnt")
    ),
    Readings(  # version 3
        needs=("applicationID", "deviceName", "devEUI"),
        unless=("objectJSON",),
        fields="object",
        raw="data",
        feed=("deviceName",),
        time=("publishedAt",),
    ),
    Readings(
        needs=("deviceName", "objectJSON"),
        fields="objectJSON",
        raw="data",
        feed=("deviceName",),
        time=("publishedAt",),
    ),
)

_BASE = r"(?:.*/)?(?:home-?assistant|hass|ha|statestream)"
_OF_MODES = _words("climate water_heater select input_select media_player vacuum weather")
_DOMAINS = _OF_MODES + _words(
    "sensor binary_sensor switch light cover lock fan number input_number input_boolean counter "
    "person device_tracker sun humidifier valve button event update alarm_control_panel automation "
    "script scene text input_text timer zone siren device device_automation"
)
_ENTITY = rf"{_BASE}/(?:{'|'.join(_DOMAINS)})"
HOME_ASSISTANT = (
    NoReading(
        topic=rf"{_ENTITY}/.+/(?:config|set|last_(?:updated|changed|reported)|supported_\w+"
        r"|\w+_(?:modes|list|color|step)|options|(?:min|max)(?:_\w+)?|step|editable|entity_id"
        r"|restored|user_id|id|device_trackers|forecast)"
    ),
    Readings(
        topic=rf"{_ENTITY}/[^/]+/[^/]+",
        needs=("value",),
        texts=(*MODES, "hvac_action", *(f"{domain}/*/state" for domain in _OF_MODES)),
    ),
    Readings(
        needs=("entity_id", "state", "last_changed"),
        value="state",
        feed=("entity_id",),
        time=("last_changed",),
        texts=tuple(f"{domain}.*" for domain in _OF_MODES),
    ),
    NoReading(topic=rf"{_BASE}(?:/.+)?", needs=("event_type", "event_data")),
)

CONVENTIONS = (
    Availability(topic=r"(.+)/(?:availability|status)"),
    NoReading(topic=r".+/[sg]et", unless=("value",)),
)

SYSTEMS: dict[str, tuple[Shape, ...]] = {
    "Sparkplug B": SPARKPLUG,
    "Telegraf": TELEGRAF,
    "The Things Stack": THE_THINGS_STACK,
    "ChirpStack": CHIRPSTACK,
    "rtl_433": RTL_433,
    "Tasmota": TASMOTA,
    "zigbee2mqtt": ZIGBEE2MQTT,
    "a usual MQTT topic": CONVENTIONS,
    "Home Assistant": HOME_ASSISTANT,
    "Shelly": SHELLY,
}

# Messages that only wrap others: the wrapper's fields, the path within, and fields found there.
WRAPPERS = (
    ({"metrics"}, "metrics", {"name", "tags", "fields"}),  # Telegraf's batches
    ({"result"}, "result", {"end_device_ids"}),  # The Things Stack's storage
    ({"event_type", "event_data"}, "event_data.new_state", {"entity_id", "state"}),
)
