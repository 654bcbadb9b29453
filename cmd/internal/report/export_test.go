package report

// For kapp_test.go, which cannot be in this package since package kapp imports it.
var (
	PlanOffline = planOffline
	Shop        = shop
	Golden      = golden
	Diffs       = diffs
)
