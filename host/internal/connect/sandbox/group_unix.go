//go:build unix

package sandbox

import "syscall"

// openWithoutWaiting keeps a named pipe that a tool put in a file's place from stalling the host.
const openWithoutWaiting = syscall.O_NONBLOCK

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killGroup(group int) error { return syscall.Kill(-group, syscall.SIGKILL) }

func groupLives(group int) bool { return syscall.Kill(-group, 0) == nil }
