const bit<16> REQUEST = 0x4d49;
const bit<16> REPLY = 0x4d4f;
const bit<16> REQUEST_PORT = 5005;
