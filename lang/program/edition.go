package program

// Edition numbers the rules under which a program is read. A file is always read under the current ones.
// Only the source of a stored run is read under older ones: those that held when the run began.
type Edition int

// The editions.
const (
	// FirstEdition is the language of the first release. It is the zero value, since the records of that release name no edition.
	FirstEdition Edition = iota
	// SecondEdition stops a program from repeating itself by accident.
	SecondEdition

	CurrentEdition = SecondEdition
)
