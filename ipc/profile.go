package ipc

import "github.com/airdress/airdress/internal/roster"

// DeviceProfile returns the profile that the device last gave with a join. It is empty if there was none.
const DeviceProfile Method[None, roster.Profile] = "device_profile"
