package sandbox

import (
	"os/exec"
	"strconv"
	"syscall"
)

const openWithoutWaiting = 0

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(group int) error {
	return exec.Command("taskkill", "/F", "/T", "/PID", strconv.Itoa(group)).Run()
}

// groupLives is false because Windows knows a process tree only while its root lives.
func groupLives(int) bool { return false }
