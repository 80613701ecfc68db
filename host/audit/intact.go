package audit

// Intact reports whether the record is what its own hash covers.
func (r *Record) Intact() bool { return r.sum() == r.Hash }
