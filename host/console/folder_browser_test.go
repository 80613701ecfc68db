//go:build integration

package console_test

import (
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

// The other browser tests run on PostgreSQL, as all do under this build tag.
func TestTheBrowserOnAFolder(t *testing.T) {
	newPlace = storetest.Folder
	defer func() { newPlace = storetest.New }()
	t.Run("approving and killing", TestAnOwnerApprovesAPaymentSeesItSettleAndKills)
	t.Run("cards", TestACardSaysWhatBecameOfItsRequest)
	t.Run("doubts and questions", TestADoubtAndAQuestionOutlastWhatComesAfterThem)
	t.Run("runs", TestAnOwnerNarrowsTheRunsPagesThroughThemAndGoesBack)
	t.Run("spending", TestAnOwnerChoosesAPeriodDownloadsItAndSeesAnEdit)
	t.Run("a broken chain", TestABrokenChainIsWarnedOfUntilItVerifies)
	t.Run("a failed kill command", TestAFailedKillCommandIsWarnedOfAndTriedAgain)
}
