package sanctions

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

const address = "0x00000000000000000000000000000000000bad01"

func TestPlainListAsPeopleSaveIt(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Acme, Inc.\r\n" + address)
	for _, text := range []string{
		"Acme, Inc.\n" + address + "\n",
		"\ufeff# our list\r\n\r\nACME, INC.\r\n" + address,
		"Acme, Inc.\r" + address + "\r",
		"\"Acme, Inc.\",,\n,,\n" + address + ";;\n",
		wide,
	} {
		list, err := Read("list", strings.NewReader(text))
		want := []string{address, "acmeinc", "incacme", "person incacme"}
		if err != nil || list.Entries != 2 || !slices.Equal(slices.Sorted(maps.Keys(list.keys)), want) {
			t.Errorf("%q: %v, %v", text, list, err)
		}
	}
}

const sdn = `<?xml version="1.0" standalone="yes"?>
<sdnList xmlns="urn:any"><publshInformation><Publish_Date>01/02/2027</Publish_Date><Record_Count>2</Record_Count></publshInformation>
<sdnEntry><uid>1</uid><firstName>Test</firstName><lastName>PERSON</lastName>
 <idList><id><idType>Digital Currency Address - USDT</idType><idNumber>0x00000000000000000000000000000000000BAD01</idNumber></id>
 <id><idType>Digital Currency Address - ETH</idType><idNumber>0x12</idNumber></id>
<id><idType>Passport</idType><idNumber>77</idNumber></id></idList></sdnEntry>
<sdnEntry><uid>2</uid><lastName>A &amp; B</lastName><akaList><aka><lastName>ALIAS</lastName></aka></akaList></sdnEntry>
</sdnList>`

func TestSDN(t *testing.T) {
	list, err := Read("SDN.XML", strings.NewReader(sdn))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{address, "0x12", "aandb", "ab", "alias", "person testperson", "persontest", "testperson"}
	if !slices.Equal(slices.Sorted(maps.Keys(list.keys)), want) ||
		list.Dated.Format(time.DateOnly) != "2027-01-02" || len(list.Warnings) != 1 {
		t.Errorf("%+v", list)
	}
}

func TestListThatWouldMatchNobodyIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"\n# nothing\n":                       "no entries",
		"ok\n17,Acme\n":                       "line 2: it has several columns",
		"Acme;IR\n":                           "several columns",
		`"Acme","IR"`:                         "several columns",
		address + " a mixer\n":                "several columns",
		"Caf\xe9\n":                           "not UTF-8",
		strings.Repeat("x", 1e5):              "longer than",
		"<html></html>":                       "its root is <html>",
		sdn[:len(sdn)-len("st>")]:             "cut short",
		strings.TrimSuffix(sdn, "</sdnList>"): "cut short",
		strings.Replace(sdn, ">2</Rec", ">3</Rec", 1): "Record_Count is 3",
	} {
		if _, err := Read("list", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v; want %q", text, err, want)
		}
	}
}

func TestImportSwapsTheWholeListAndItAges(t *testing.T) {
	now := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	s := storetest.Open(t, store.WithClock(func() time.Time { return now }))
	key, _ := owner.Open(filepath.Join(t.TempDir(), "key"))
	screen := func(payee string) Screening {
		return storetest.Read(t, s, "", func(tx *store.Tx) (Screening, error) { return Screen(tx, payee) })
	}
	if screen("old").Problem(now) == "" {
		t.Error("no list clears a payee")
	}
	for _, text := range []string{"Old", "New"} {
		list, _ := Read("list", strings.NewReader(text))
		if _, err := Import(t.Context(), s, key, list); err != nil {
			t.Fatal(err)
		}
	}
	found := screen("NEW")
	if !found.Listed || screen("old").Listed || found.Problem(now.Add(MaxAge)) != "" || found.Problem(now.Add(MaxAge+1)) == "" {
		t.Errorf("%+v", found)
	}
}

func TestScreeningSeesThroughSpelling(t *testing.T) {
	const parties = `<sdnList>
<sdnEntry><firstName>Jose Maria</firstName><lastName>NUNEZ FICTICIO</lastName><sdnType>Individual</sdnType>
 <akaList><aka><category>weak</category><lastName>EL GATO</lastName></aka>
 <aka><category>strong</category><firstName>Sa'id</firstName><lastName>AL-MITHAL</lastName></aka></akaList></sdnEntry>
<sdnEntry><lastName>MUELLER &amp; SOEHNE G.M.B.H.</lastName><sdnType>Entity</sdnType></sdnEntry>
<sdnEntry><lastName>LODZ PRZYKLAD</lastName><sdnType>Entity</sdnType></sdnEntry>
<sdnEntry><lastName>LODZ PRZYKLAD</lastName><sdnType>Vessel</sdnType></sdnEntry>
<sdnEntry><lastName>SUNRISE</lastName><sdnType>Vessel</sdnType></sdnEntry>
<sdnEntry><lastName>EP-XYZ</lastName><sdnType>Aircraft</sdnType></sdnEntry></sdnList>`
	const lines = "Tin Works  # added in March; see the mail, page 2\n\"Lead, Zinc\" # quoted\n\"Ore Ltd # a, b\",\n" +
		"Depot #4\n" + address + "\t# a mixer\nØrsted Café\nMUSTER, Anna Lena\nกิน\n"
	const listed, cleared = "listed", ""
	for text, verdicts := range map[string]map[string]string{
		parties: {
			"José María Núñez-Ficticio": listed, "José Núñez Ficticio": listed, "Núñez Ficticio, José": listed,
			"Saʻid al–Mithal": listed, "Sa’id Al Mithal": listed, "Müller and Söhne GmbH": listed, "Łódź Przykład™": listed,
			"El Gato": "a weak alias", "Sunrise": "a vessel", "EP XYZ": "an aircraft",
			"María Núñez Ficticio": cleared, "José": cleared, "Sunrise Bakery": cleared, "...": cleared,
		},
		lines: {
			"Tin Works": listed, "lead zinc": listed, "Ore Ltd.": listed, "Depot #4": listed, address[2:]: listed,
			"Orsted Cafe": listed, "Oersted Cafe": listed, "Anna Lena Muster": listed, "Anna Muster": "a part of a name",
			"quoted": cleared, "Depot #5": cleared, "กัน": cleared,
		},
	} {
		s := storetest.Open(t)
		key, _ := owner.Open(filepath.Join(t.TempDir(), "key"))
		list, err := Read("list", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Import(t.Context(), s, key, list); err != nil {
			t.Fatal(err)
		}
		for payee, want := range verdicts {
			found := storetest.Read(t, s, "", func(tx *store.Tx) (Screening, error) { return Screen(tx, payee) })
			if found.Listed != (want == listed) || !found.Listed && found.Doubt != want {
				t.Errorf("%s: listed %v, doubt %q; want %q", payee, found.Listed, found.Doubt, want)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sdn)
	f.Add("Café\r\n\"a, b\",\n" + address)
	f.Fuzz(func(t *testing.T, text string) {
		list, err := Read("list", strings.NewReader(text))
		if err != nil {
			return
		}
		if _, listsNobody := list.keys[""]; listsNobody || list.Entries == 0 {
			t.Fatalf("%+v", list)
		}
	})
}
