"""Identity, driver state and heart findings from one ECG."""
