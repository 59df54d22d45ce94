package command

var onCall []Command
