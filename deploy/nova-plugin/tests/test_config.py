from tests.base import Case


class ConfigTest(Case):
    def test_faults_are_reported_together(self):
        with self.assertRaisesRegex(ValueError, "url must be.*; timeout must be.*; key_file needs"):
            self.load(url=None, timeout=0, key_file="key.pem")

    def test_bad_urls_are_refused_and_not_quoted(self):
        for url in [
            "127.0.0.1:8080/hunter2",
            "ftp://127.0.0.1/hunter2",
            "http://127.0.0.1:hunter2/hook",
            "http://127.0.0.1:8080/",
            "http://nova:hunter2@127.0.0.1/hook",
        ]:
            with self.subTest(url), self.assertRaisesRegex(ValueError, "url must") as caught:
                self.load(url=url)
            self.assertNotIn("hunter2", str(caught.exception))

    def test_certificates_need_https(self):
        with self.assertRaisesRegex(ValueError, "need an https url"):
            self.load(ca_file="ca.pem")

    def test_weigher_cannot_feed_itself(self):
        with self.assertRaisesRegex(ValueError, "must not name SlotkeeperWeigher"):
            self.load(weight_classes=["slotkeeper_nova.SlotkeeperWeigher"])

    def test_settings_that_lose_the_order_are_named(self):
        self.set(
            "filter_scheduler",
            host_subset_size=3,
            enabled_filters=["SlotkeeperFilter", "ComputeFilter"],
            weight_classes=["nova.scheduler.weights.all_weighers"],
        )
        with self.assertLogs("slotkeeper_nova", "WARNING") as logs:
            self.load()
        self.assertRegex(" ".join(logs.output), "host_subset_size.*enabled_filters.*weight_classes")
