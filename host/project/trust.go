package project

// Trusts reports whether a sensor's readings are free of the provenance EXTERNAL. As in scenarios,
// they are unless there is a host file, which must then say so.
func (p *Project) Trusts(sensor string) bool { return !p.HasHost || p.Host.Trusted(sensor) }
