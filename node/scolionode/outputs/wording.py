"""The two statements that every automated result carries. The words for the numbers are scolio's."""

NOTICE = "Automated measurement, for review"
DISCLAIMER = "Not a certified medical device"
