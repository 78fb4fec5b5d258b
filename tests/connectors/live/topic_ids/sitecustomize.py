"""The mock cluster garbles its refusal of a newer ApiVersions. Asked this way, it gives ids."""

from kafka.protocol.metadata import ApiVersionsRequest

ApiVersionsRequest.max_version = 2
