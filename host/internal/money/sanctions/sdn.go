package sanctions

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
)

// The elements of SDN.XML are matched by their local names, since OFAC has changed the namespace before.
type (
	sdnHeader struct {
		Date  string `xml:"Publish_Date"`
		Count *int   `xml:"Record_Count"`
	}
	sdnName struct {
		First    string `xml:"firstName"`
		Last     string `xml:"lastName"`
		Category string `xml:"category"` // of an alias: strong or weak
	}
	sdnEntry struct {
		UID  string `xml:"uid"`
		Type string `xml:"sdnType"`
		sdnName
		Aliases []sdnName `xml:"akaList>aka"`
		IDs     []struct {
			Type   string `xml:"idType"`
			Number string `xml:"idNumber"`
		} `xml:"idList>id"`
	}
)

// readSDN holds one entry in memory at a time.
func (l *List) readSDN(text io.Reader) error {
	decoder := xml.NewDecoder(text)
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	root, err := nextElement(decoder)
	if err != nil {
		return err
	}
	if root.Name.Local != "sdnList" {
		return fmt.Errorf("its root is <%s>, and that of OFAC's SDN.XML is <sdnList>", root.Name.Local)
	}
	var header sdnHeader
	for entries := 0; ; {
		element, err := nextElement(decoder)
		switch {
		case errors.Is(err, io.EOF):
			return l.checkHeader(header, entries)
		case err != nil:
		case element.Name.Local == "publshInformation": // spelled so by OFAC
			err = decoder.DecodeElement(&header, &element)
		case element.Name.Local == "sdnEntry":
			var entry sdnEntry
			if err = decoder.DecodeElement(&entry, &element); err == nil {
				err = l.addEntry(&entry)
			}
			entries++
		}
		if err != nil {
			return fmt.Errorf("it is damaged or cut short: %w", err)
		}
	}
}

func nextElement(decoder *xml.Decoder) (xml.StartElement, error) {
	for {
		token, err := decoder.Token()
		if element, ok := token.(xml.StartElement); ok || err != nil {
			return element, err
		}
	}
}

func (l *List) addEntry(entry *sdnEntry) error {
	place := "entry " + entry.UID
	for _, name := range append(entry.Aliases, entry.sdnName) {
		d := entry.doubtOf(name)
		if err := l.add(name.First+" "+name.Last, d, place); err != nil {
			return err
		}
		l.addSpelling(name.Last+" "+name.First, d)
		l.addFirstGivenName(name.First, name.Last, d)
	}
	for _, id := range entry.IDs {
		isAddress := gate.IsHexAddress(strings.TrimPrefix(gate.Fold(id.Number), "0x"))
		if !isAddress && !strings.HasPrefix(gate.Fold(id.Type), "digitalcurrencyaddress") {
			continue
		}
		if err := l.add(id.Number, sure, place); err != nil {
			return err
		}
	}
	return nil
}

// doubtOf takes a type or a category that it does not know for a party's own name.
func (e *sdnEntry) doubtOf(name sdnName) doubt {
	switch {
	case gate.Fold(e.Type) == "vessel":
		return vessel
	case gate.Fold(e.Type) == "aircraft":
		return aircraft
	case gate.Fold(name.Category) == "weak":
		return weakAlias
	}
	return sure
}

func (l *List) checkHeader(header sdnHeader, entries int) (err error) {
	if header.Count != nil && *header.Count != entries {
		return fmt.Errorf("it is damaged or cut short: Record_Count is %d, and it holds %d entries", *header.Count, entries)
	}
	if date := strings.TrimSpace(header.Date); date != "" {
		if l.Dated, err = time.Parse("1/2/2006", date); err != nil {
			return fmt.Errorf("its Publish_Date %q is not MM/DD/YYYY", date)
		}
	}
	return nil
}
