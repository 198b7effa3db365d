// Package deploy has no code. Its tests check the files that deploy and monitor Slotkeeper.
//
// The Helm chart can read only its own directory, so it has copies of the alert rules and
// the dashboards. "go generate" renews them.
package deploy

//go:generate cp prometheus/alerts.yml helm/slotkeeper/files/
//go:generate cp -R grafana/dashboards helm/slotkeeper/files/
